data { int N; int K; matrix[N, K] x; array[N] int y; }
parameters { real intercept; vector[K] b; }
model {
  intercept ~ normal(0, 5);
  b ~ normal(0, 2.5);
  y ~ bernoulli_logit_glm(x, intercept, b);
}
generated quantities { real first = b[1]; real last = b[K]; }
