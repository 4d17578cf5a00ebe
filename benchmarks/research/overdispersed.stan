data { int N; int J; array[N] int site; vector[N] x; array[N] int y; }
transformed data {
  array[N] int jj;
  for (n in 1:N) jj[n] = site[n] + 1;
}
parameters {
  real intercept; real slope; real<lower=0> phi; real<lower=0> sdIntercept; real<lower=0> sdSlope;
  vector[J] za; vector[J] zb;
}
model {
  vector[J] a = intercept + sdIntercept * za;
  vector[J] b = slope + sdSlope * zb;
  intercept ~ normal(0, 5);
  slope ~ normal(0, 2);
  phi ~ gamma(2, 0.2);
  [sdIntercept, sdSlope] ~ normal(0, 1);
  za ~ std_normal();
  zb ~ std_normal();
  y ~ neg_binomial_2_log(a[jj] + b[jj] .* x, phi);
}
