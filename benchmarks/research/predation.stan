functions {
  vector slopes(real t, vector y, real birth, real predation, real death, real growth) {
    return [(birth - predation * y[2]) * y[1], (growth * y[1] - death) * y[2]]';
  }
}
data { int N; array[N] real t; vector[N] prey; vector[N] predators; }
parameters {
  real<lower=0> birth; real<lower=0> predation; real<lower=0> death; real<lower=0> growth;
  vector<lower=0>[2] start; real<lower=0> sigma;
}
model {
  array[N] vector[2] y = ode_rk45(slopes, start, 0, t, birth, predation, death, growth);
  [birth, death] ~ lognormal(-0.5, 0.5);
  [predation, growth] ~ lognormal(-3.5, 0.5);
  start ~ lognormal([3, 2], 1);
  sigma ~ lognormal(-1, 1);
  prey ~ lognormal(log(y[:, 1]), sigma);
  predators ~ lognormal(log(y[:, 2]), sigma);
}
