data { int N, T; array[N, T] int histories; }
transformed data {
  array[N] int latest = rep_array(0, N);
  for (i in 1:N) for (t in 1:T) if (histories[i, t]) latest[i] = t;
}
parameters { vector<lower=0, upper=1>[T] survival; real<lower=0, upper=1> p; }
model {
  // The chance of never being seen again, for an animal alive before each occasion.
  vector[T + 1] unseen;
  vector[T] log_survival = log(survival);
  unseen[T + 1] = 1;
  for (back in 1:T) {
    int t = T + 1 - back;
    unseen[t] = 1 - survival[t] + survival[t] * (1 - p) * unseen[t + 1];
  }
  for (i in 1:N) {
    target += sum(log_survival[1:latest[i]]) + log(unseen[latest[i] + 1]);
    histories[i, 1:latest[i]] ~ bernoulli(p);
  }
}
generated quantities { real first = survival[1], last = survival[T]; }
