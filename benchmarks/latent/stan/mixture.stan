data { int N; vector[N] y; }
parameters { simplex[3] weights; real low; vector<lower=0>[2] gaps; vector<lower=0>[3] sigma; }
transformed parameters { real middle = low + gaps[1], high = middle + gaps[2]; }
model {
  vector[3] mu = [low, middle, high]', log_weights = log(weights);
  weights ~ dirichlet(rep_vector(2, 3));
  low ~ normal(-4, 2);
  gaps ~ gamma(4, 1);
  sigma ~ gamma(2, 2);
  for (n in 1:N) {
    vector[3] terms = log_weights;
    for (k in 1:3) terms[k] += normal_lupdf(y[n] | mu[k], sigma[k]);
    target += log_sum_exp(terms);
  }
}
generated quantities { real spread = sigma[1], share = weights[1]; }
