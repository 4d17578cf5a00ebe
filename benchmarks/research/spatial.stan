data { int N; int E; array[E, 2] int edges; vector[N] x; vector[N] expected; array[N] int y; }
transformed data {
  array[E] int a; array[E] int b;
  for (e in 1:E) { a[e] = edges[e, 1] + 1; b[e] = edges[e, 2] + 1; }
  vector[N] exposure = log(expected);
}
parameters { real intercept; real slope; real<lower=0> sigma; vector[N] phi; }
model {
  intercept ~ normal(0, 5);
  slope ~ normal(0, 2);
  sigma ~ normal(0, 1);
  target += -0.5 * dot_self(phi[a] - phi[b]);
  sum(phi) ~ normal(0, 0.001 * N);
  y ~ poisson_log(exposure + intercept + slope * x + sigma * phi);
}
generated quantities { real first = phi[1]; }
