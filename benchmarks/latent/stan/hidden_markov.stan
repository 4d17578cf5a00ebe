data { int N; vector[N] y; }
parameters { array[3] simplex[3] moves; real low; vector<lower=0>[2] gaps; real<lower=0> sigma; }
transformed parameters { real middle = low + gaps[1], high = middle + gaps[2]; }
model {
  vector[3] mu = [low, middle, high]';
  matrix[3, 3] transitions;
  matrix[3, N] emissions;
  for (k in 1:3) {
    moves[k] ~ dirichlet(rep_vector(2, 3));
    transitions[k] = moves[k]';
  }
  low ~ normal(-4, 2);
  gaps ~ gamma(4, 1);
  sigma ~ gamma(2, 2);
  for (n in 1:N) for (k in 1:3) emissions[k, n] = normal_lupdf(y[n] | mu[k], sigma);
  target += hmm_marginal(emissions, transitions, moves[1]);
}
generated quantities { real stay = moves[1, 1]; }
