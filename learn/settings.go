package learn

// Off turns off a number in settings whose zero means a default, such as Regularization.InputNoise.
const Off = -1

// A Switch is true, false, or nil for the model's own choice.
type Switch any

// Stopping says when training ends. Zero means the model's default, which is StopEarly wherever
// held-out cases can be scored.
type Stopping int

const (
	// StopEarly scores held-out cases as it goes: the Validation cases, or else 15% of the data. It ends
	// once two fifths of the Steps have passed with no gain, and keeps the step that scored best.
	StopEarly Stopping = iota + 1
	// AllSteps holds no case out, and takes every step. It keeps the last, or the best if there are
	// Validation cases.
	AllSteps
	// Refit is StopEarly, after which a short run at a lower rate learns from the held-out cases too. It is for the
	// SFNN, the MDN and the flow, and their default for cases that have Times, whose latest are the ones held out.
	Refit
)

// Regularization holds a model back from learning its cases by heart. What is left zero suits the
// number of cases, and [Off] turns a part off.
type Regularization struct {
	// WeightPrior is the precision of a Gaussian prior on each weight. It competes with the likelihood, so it
	// holds a net back on noisy data and gives way on precise data, where WeightDecay pulls equally on both.
	WeightPrior float64
	// InputNoise is the standard deviation of the noise on each batch's inputs, as a share of their own.
	InputNoise float64
}

// Scaling says how a model of p(y|x) standardises its data. Whatever it says, likelihoods and
// samples are in the data's own units. The zero value suits a table: each column is centred and
// scaled on its own.
type Scaling struct {
	// Shared gives all columns of x one scale, and all of y another. It suits pixels, where a
	// column that hardly varies should not be magnified.
	Shared bool

	// Whiten magnifies each faint principal component of x on which y plainly depends. By default an
	// SFNN, an MDN and a flow do so, unless the columns must keep a shared scale or stay apart.
	Whiten Switch

	// Robust readies the model for a table as it comes. Long-tailed columns are transformed, outliers are left out,
	// inputs that tell nothing are damped, and intervals widen with the doubt about the parameters and beyond the
	// training inputs. An SFNN, an MDN, a flow and a Gaussian do so by default for cases that have Columns.
	Robust Switch

	// MinDeviation is the least standard deviation of the output noise, in y's units. Zero means a
	// thousandth of each column's scale.
	MinDeviation float64
}
