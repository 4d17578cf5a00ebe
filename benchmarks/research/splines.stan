data { int N; int K; matrix[N, K] x; vector[N] y; }
parameters { real<lower=0> sigma; real<lower=0> tau; vector[K] weights; }
model {
  [sigma, tau] ~ normal(0, 1);
  weights[1] ~ normal(0, 2);
  weights[2:K] ~ normal(weights[1:K - 1], tau);
  y ~ normal_id_glm(x, 0, weights, sigma);
}
generated quantities { real first = weights[1]; real middle = weights[K %/% 2 + 1]; }
