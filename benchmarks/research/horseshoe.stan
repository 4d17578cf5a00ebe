data { int N; int K; matrix[N, K] x; vector[N] y; }
parameters { real<lower=0> sigma; real<lower=0> tau; vector<lower=0>[K] lambda; vector[K] z; }
transformed parameters {
  vector[K] b = z .* (2 * tau * lambda ./ sqrt(4 + square(tau * lambda)));
}
model {
  sigma ~ normal(0, 2);
  tau ~ cauchy(0, 0.02);
  lambda ~ cauchy(0, 1);
  z ~ std_normal();
  y ~ normal_id_glm(x, 0, b, sigma);
}
generated quantities { real first = b[1]; real last = b[K]; }
