data { int N; int J; int K; array[N] int student; array[N] int item; array[N] int y; }
transformed data {
  array[N] int jj; array[N] int kk;
  for (n in 1:N) { jj[n] = student[n] + 1; kk[n] = item[n] + 1; }
}
parameters {
  real<lower=0> sdSlope; real<lower=0> sdDifficulty;
  vector[J] ability; vector<lower=0>[K] slope; vector[K] difficulty;
}
model {
  sdSlope ~ normal(0, 1);
  sdDifficulty ~ normal(0, 2);
  ability ~ std_normal();
  slope ~ lognormal(0, sdSlope);
  difficulty ~ normal(0, sdDifficulty);
  y ~ bernoulli_logit(slope[kk] .* (ability[jj] - difficulty[kk]));
}
generated quantities { real sharp = slope[1]; real hard = difficulty[1]; }
