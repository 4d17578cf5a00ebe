functions {
  // In linear time, by running totals.
  vector by_change(array[] int counts, real early, real late) {
    int N = size(counts);
    vector[N] terms;
    terms[1] = poisson_lpmf(counts | late);
    for (t in 2:N) {
      terms[t] = terms[t - 1] + poisson_lpmf(counts[t - 1] | early) - poisson_lpmf(counts[t - 1] | late);
    }
    return terms;
  }
}
data { int N; array[N] int counts; }
parameters { real<lower=0> early, late; }
model {
  early ~ exponential(1);
  late ~ exponential(1);
  target += log_sum_exp(by_change(counts, early, late));
}
generated quantities { int change = categorical_logit_rng(by_change(counts, early, late)) - 1; }
