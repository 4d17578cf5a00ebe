data { int N; int J; int K; array[N] int subject; array[N] int item; vector[N] x; vector[N] y; }
transformed data {
  array[N] int jj; array[N] int kk;
  for (n in 1:N) { jj[n] = subject[n] + 1; kk[n] = item[n] + 1; }
  matrix[N, 1] X = to_matrix(x);
}
parameters {
  real intercept; real slope; real<lower=0> sigma; real<lower=0> sdSubject; real<lower=0> sdItem;
  vector[J] bySubject; vector[K] byItem;
}
model {
  [intercept, slope] ~ normal(0, 5);
  [sigma, sdSubject, sdItem] ~ normal(0, 2);
  bySubject ~ normal(0, sdSubject);
  byItem ~ normal(0, sdItem);
  y ~ normal_id_glm(X, intercept + bySubject[jj] + byItem[kk], [slope]', sigma);
}
