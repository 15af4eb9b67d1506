// The vote model: a logistic regression whose terms vary, correlated, at each nested level.
// Area 1 is the root. The others follow level by level from the top, each after its parent.
data {
  int<lower=0> observations;  // (district, cell) pairs with respondents
  int<lower=1> districts;
  int<lower=1> areas;
  int<lower=0> upper_levels;
  int<lower=1> terms;  // the first predictors, which vary
  int<lower=terms> predictors;
  int<lower=1> effects;  // fixed effects; the last spline_size share the spline's scale
  int<lower=0, upper=effects> spline_size;

  matrix[observations, predictors] design;
  array[observations] int<lower=1, upper=districts> district;
  array[observations] int<lower=1> trials;
  array[observations] int<lower=0> successes;

  matrix[districts, effects] covariates;
  array[effects] int<lower=1, upper=predictors> fixed_column;
  array[districts] int<lower=1, upper=areas> district_parent;
  array[areas] int<lower=1, upper=areas> area_parent;
  array[upper_levels + 1] int<lower=2> level_start;

  real<lower=0> coefficient_sd;
  real<lower=0> scale_sd;
}
transformed data {
  int levels = upper_levels + 1;

  // Sparse maps from the districts' coefficients, and from the fixed effects, to the logits.
  int entries = 0;
  for (n in 1:observations) {
    for (k in 1:terms) entries += design[n, k] != 0;
  }
  vector[entries] value;
  array[entries] int position;
  array[observations + 1] int row_start;
  matrix[observations, effects] fixed_design;
  row_start[1] = 1;
  for (n in 1:observations) {
    int entry = row_start[n];
    for (k in 1:terms) {
      if (design[n, k] != 0) {
        value[entry] = design[n, k];
        position[entry] = (k - 1) * districts + district[n];
        entry += 1;
      }
    }
    row_start[n + 1] = entry;
    fixed_design[n] = design[n, fixed_column] .* covariates[district[n]];
  }
}
parameters {
  vector[effects] fixed_standardized;
  real<lower=0> spline_scale;
  array[levels] vector<lower=0>[terms] scale;
  array[levels] cholesky_factor_corr[terms] correlation_factor;
  matrix[areas - 1, terms] area_standardized;
  matrix[districts, terms] district_standardized;
}
transformed parameters {
  vector[effects] fixed = append_row(
    coefficient_sd * head(fixed_standardized, effects - spline_size),
    spline_scale * tail(fixed_standardized, spline_size));
  array[levels] matrix[terms, terms] factor;
  matrix[areas, terms] area_sum;  // an area's effects plus those of the areas above it

  for (level in 1:levels) {
    factor[level] = diag_pre_multiply(scale[level], correlation_factor[level]);
  }
  area_sum[1] = zeros_row_vector(terms);
  for (level in 1:upper_levels) {
    int first = level_start[level];
    int last = level_start[level + 1] - 1;
    area_sum[first:last] = area_sum[area_parent[first:last]]
      + area_standardized[(first - 1):(last - 1)] * factor[level]';
  }
}
model {
  fixed_standardized ~ std_normal();
  spline_scale ~ normal(0, scale_sd);
  for (level in 1:levels) {
    scale[level] ~ normal(0, scale_sd);
    correlation_factor[level] ~ lkj_corr_cholesky(1);
  }
  to_vector(area_standardized) ~ std_normal();
  to_vector(district_standardized) ~ std_normal();

  if (observations > 0) {
    matrix[districts, terms] varying = area_sum[district_parent]
      + district_standardized * factor[levels]';
    successes ~ binomial_logit(trials, fixed_design * fixed
      + csr_matrix_times_vector(observations, districts * terms, value, position, row_start,
                                to_vector(varying)));
  }
}
generated quantities {
  matrix[districts, predictors] coefficients = rep_matrix(0, districts, predictors);
  coefficients[:, 1:terms] = area_sum[district_parent] + district_standardized * factor[levels]';
  for (effect in 1:effects) {
    coefficients[:, fixed_column[effect]] += fixed[effect] * covariates[:, effect];
  }
}
