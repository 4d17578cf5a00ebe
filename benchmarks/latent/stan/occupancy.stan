data { int N, J; vector[N] forest; array[N] vector[J] wind; array[N, J] int seen; }
transformed data {
  array[N] int detected;
  for (i in 1:N) detected[i] = max(seen[i]);
}
parameters { real a, b, c, d; }
model {
  vector[N] odds = a + b * forest;
  [a, b, c, d] ~ normal(0, 2);
  for (i in 1:N) {
    real here = log_inv_logit(odds[i]) + bernoulli_logit_lpmf(seen[i] | c + d * wind[i]);
    target += detected[i] ? here : log_sum_exp(here, log1m_inv_logit(odds[i]));
  }
}
generated quantities {
  int occupied = 0;
  for (i in 1:N) {
    occupied += detected[i] ? 1
      : bernoulli_logit_rng(a + b * forest[i] + bernoulli_logit_lpmf(seen[i] | c + d * wind[i]));
  }
}
