data { int N; int J; array[N] int hospital; array[N] int censored; vector[N] treated; vector[N] time; }
transformed data {
  int C = sum(censored);
  array[N] int order = sort_indices_desc(censored);
  array[N] int jj;
  for (n in 1:N) jj[n] = hospital[order[n]] + 1;
  vector[N] x = treated[order];
  vector[N] t = time[order];
}
parameters { real intercept; real treatment; real<lower=0> shape; real<lower=0> sdHospital; vector[J] z; }
model {
  vector[N] scale = exp(intercept + treatment * x + (sdHospital * z)[jj]);
  intercept ~ normal(0, 5);
  treatment ~ normal(0, 2);
  shape ~ lognormal(0, 1);
  sdHospital ~ normal(0, 1);
  z ~ std_normal();
  target += weibull_lccdf(t[1:C] | shape, scale[1:C]);
  t[C + 1:N] ~ weibull(shape, scale[C + 1:N]);
}
