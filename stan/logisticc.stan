// LogisTiCC and all its variants, chosen by data. The native engine fits the same model, except
// for the beta regression, which exists only here.
data {
  int<lower=0, upper=2> errors;  // 0 normal, 1 Student t, 2 beta
  int<lower=0, upper=1> district_effects;
  int<lower=2> T;  // years
  int<lower=2> K;  // covariates; the second is the lag, and column K + 1 is the log error scale
  int<lower=1> D;  // districts
  int<lower=1> N;  // seats, sorted by year
  array[T] int<lower=1> seats_in_year;
  array[N] int<lower=1, upper=T> year;
  array[N] int<lower=1, upper=D> district;
  matrix[N, K] covariates;  // 0 for an unknown lag

  int<lower=0> C;  // uncontested seats
  array[C] int<lower=1, upper=N> censored;
  vector[C] side;
  array[N - C] int<lower=1, upper=N> contested;
  vector[N - C] outcome;

  int<lower=0> G;  // lag regressions
  array[G] matrix[4, 4] lag_moments;  // cross-products of (1, two predictors, lag)
  int<lower=0> U;  // unknown lags
  array[U] int<lower=1, upper=N> unknown;
  array[U] int<lower=1, upper=G> regression;
  matrix[U, 3] lag_predictors;

  vector[K] coefficient_mean;
  vector[K] coefficient_sd;
  int<lower=0> V;  // columns that vary by year
  array[V] int<lower=1, upper=K + 1> varying;
  // 1 samples a column's yearly values and 0 its standardised effects. Between is a blend.
  vector<lower=0, upper=1>[V] centred;
  vector[V] year_scale_mean;
  vector[V] history_count;
  vector[V] history_squares;
  real<lower=0> scale_mean;
  real<lower=0> lag_coefficient_sd;
}
transformed data {
  int heavy_tails = errors == 1;
}
parameters {
  vector[K] coefficient;
  real<lower=0> error_scale;
  vector<lower=0>[V] year_scale;
  matrix[V, T] yearly_raw;
  vector<lower=0>[district_effects] district_scale;
  vector[district_effects * D] district_raw;
  vector<lower=0>[heavy_tails] dof;
  // Given a weight, a censored t outcome is a censored normal, whose gradient is far cheaper.
  vector<lower=0>[heavy_tails * C] censored_weight;
  // A censored beta outcome is sampled, as a logit, since the beta's cdf has a very slow gradient.
  vector<lower=0>[(errors == 2) * C] censored_margin;
  matrix[G, 3] lag_coefficients;
  vector<lower=0>[G] lag_scale;
  vector[U] lag_raw;
}
transformed parameters {
  vector[K + 1] base = append_row(coefficient, log(error_scale));
  matrix[K + 1, T] yearly = rep_matrix(base, T);
  for (v in 1:V) {
    yearly[varying[v]] += year_scale[v] ^ (1 - centred[v])
                          * (yearly_raw[v] - centred[v] * base[varying[v]]);
  }
  vector[U] lag = rows_dot_product(lag_predictors, lag_coefficients[regression])
                  + lag_scale[regression] .* lag_raw;
}
model {
  vector[N] location;
  vector[N] scale = exp(yearly[K + 1]')[year];
  int first = 1;
  for (t in 1:T) {
    location[first:(first + seats_in_year[t] - 1)]
      = block(covariates, first, 1, seats_in_year[t], K) * yearly[1:K, t];
    first += seats_in_year[t];
  }
  location[unknown] = location[unknown] + yearly[2, year[unknown]]' .* lag;
  if (district_effects) {
    location += (district_scale[1] * district_raw)[district];
  }

  if (errors == 0) {
    outcome ~ normal(location[contested], scale[contested]);
    target += std_normal_lcdf(side .* location[censored] ./ scale[censored]);
  } else if (errors == 1) {
    outcome ~ student_t(dof[1], location[contested], scale[contested]);
    censored_weight ~ gamma(dof[1] / 2, dof[1] / 2);
    target += std_normal_lcdf(side .* location[censored] .* sqrt(censored_weight) ./ scale[censored]);
  } else {
    // At an even vote, this precision gives the logit of the share a spread near `scale`.
    vector[N] precision = 4 * inv_square(scale);
    vector[N] logit_share;
    vector[N] shape_for = inv_logit(location) .* precision;
    vector[N] shape_against = inv_logit(-location) .* precision;
    logit_share[contested] = outcome;
    logit_share[censored] = side .* censored_margin;
    // The beta density of the share, times the Jacobian of its logit.
    target += dot_product(shape_for, log_inv_logit(logit_share))
              + dot_product(shape_against, log1m_inv_logit(logit_share))
              + sum(lgamma(precision) - lgamma(shape_for) - lgamma(shape_against));
  }

  coefficient ~ normal(coefficient_mean, coefficient_sd);
  error_scale ~ exponential(1 / scale_mean);
  year_scale ~ exponential(inv(year_scale_mean));
  target += -dot_product(history_count, log(year_scale))
            - dot_product(history_squares, inv_square(year_scale)) / 2;
  for (v in 1:V) {
    yearly_raw[v] ~ normal(centred[v] * base[varying[v]], year_scale[v] ^ centred[v]);
  }
  district_scale ~ exponential(1 / scale_mean);
  district_raw ~ std_normal();
  dof ~ gamma(3, 0.5);

  to_vector(lag_coefficients) ~ normal(0, lag_coefficient_sd);
  lag_scale ~ exponential(1 / scale_mean);
  lag_raw ~ std_normal();
  for (g in 1:G) {
    real squares = quad_form(lag_moments[g], append_row(lag_coefficients[g]', -1));
    target += -lag_moments[g][1, 1] * log(lag_scale[g]) - squares / (2 * square(lag_scale[g]));
  }
}
