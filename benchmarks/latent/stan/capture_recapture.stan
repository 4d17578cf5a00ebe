data { int N, occasions; array[N] int caught; }
parameters { real<lower=0, upper=1> share; real centre; real<lower=0> sigma; vector[N] noise; }
model {
  vector[N] odds = centre + sigma * noise;
  real exists = log(share), absent = log1m(share);
  centre ~ normal(0, 2);
  sigma ~ gamma(4, 4);
  noise ~ std_normal();
  for (i in 1:N) {
    real here = exists + binomial_logit_lupmf(caught[i] | occasions, odds[i]);
    target += caught[i] ? here : log_sum_exp(here, absent);
  }
}
generated quantities {
  int population = 0;
  for (i in 1:N) {
    population += caught[i] ? 1
      : bernoulli_logit_rng(logit(share) + occasions * log1m_inv_logit(centre + sigma * noise[i]));
  }
}
