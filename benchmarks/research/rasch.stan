data { int N; int J; int K; array[N] int student; array[N] int item; array[N] int y; }
transformed data {
  array[N] int jj; array[N] int kk;
  for (n in 1:N) { jj[n] = student[n] + 1; kk[n] = item[n] + 1; }
}
parameters { real<lower=0> spread; vector[J] ability; vector[K] difficulty; }
model {
  spread ~ normal(0, 2);
  ability ~ normal(0, spread);
  difficulty ~ normal(0, 3);
  y ~ bernoulli_logit(ability[jj] - difficulty[kk]);
}
generated quantities { real able = ability[1]; real hard = difficulty[1]; }
