package learn

// Scaling says how a model of p(y|x) standardises its data. Whatever it says, likelihoods and
// samples are in the data's own units. The zero value suits a table: each column is centred and
// scaled on its own.
type Scaling struct {
	// Shared gives all columns of x one scale, and all of y another. It suits pixels, where a
	// column that hardly varies should not be magnified.
	Shared bool

	// MinDeviation is the least standard deviation of the output noise, in y's units. Zero means a
	// thousandth of each column's scale.
	MinDeviation float64
}
