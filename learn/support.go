package learn

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Support is the values that a real column can take. The zero value is every real number. A model of p(y|x)
// normalises an output's distribution there. Of an input, it heeds only Circular.
type Support struct {
	// Low and High are the bounds, and either may be infinite. If both are zero there are none.
	Low, High float64
	// Circular makes High the same value as Low, as with 0 and 360 degrees.
	Circular bool
	// Step, if set, rounds the values to Origin + k·Step, each of which has a probability.
	Step, Origin float64
	// Atoms are values that have a probability of their own amid the density, as 0 has among claims.
	Atoms []float64
}

// Positive returns the support from 0 up.
func Positive() Support { return Support{High: math.Inf(1)} }

// Bounds returns Low and High, which are infinite where there is no bound.
func (s Support) Bounds() (low, high float64) {
	if s.Low == 0 && s.High == 0 {
		return math.Inf(-1), math.Inf(1)
	}
	return s.Low, s.High
}

// IsZero reports whether the support is every real number.
func (s Support) IsZero() bool {
	low, high := s.Bounds()
	return math.IsInf(low, -1) && math.IsInf(high, 1) && !s.Circular && s.Step == 0 && len(s.Atoms) == 0
}

// Check refuses a support that describes no set of values.
func (s Support) Check() error {
	low, high := s.Bounds()
	steps := (high - low) / s.Step
	switch {
	case !(low < high):
		return fmt.Errorf("the bounds are %v and %v: put the lower first", s.Low, s.High)
	case !(s.Step >= 0) || math.IsInf(s.Step, 0) || steps < 1 || math.IsNaN(s.Origin) || math.IsInf(s.Origin, 0):
		return fmt.Errorf("the grid has the step %v from %v: give a positive step that fits between the bounds", s.Step, s.Origin)
	case s.Circular && math.IsInf(high-low, 0):
		return errors.New("a circle needs both bounds, such as 0 and 360")
	case s.Circular && s.Step > 0 && math.Abs(steps-math.Round(steps)) > 1e-6:
		return fmt.Errorf("a circle of %v is no whole number of steps of %v", high-low, s.Step)
	case len(s.Atoms) > 0 && (s.Circular || s.Step > 0):
		return errors.New("neither a circle nor a grid takes atoms: on a grid, each value has a probability already")
	case slices.ContainsFunc(s.Atoms, func(a float64) bool { return !(low <= a && a <= high) || math.IsInf(a, 0) }):
		return fmt.Errorf("the atoms %v must lie within the bounds", s.Atoms)
	}
	return nil
}

// String writes the support as [ParseSupport] reads it.
func (s Support) String() string {
	number := func(v float64) string {
		if math.IsInf(v, 0) {
			return ""
		}
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	low, high := s.Bounds()
	text := number(low) + ".." + number(high)
	if word, ok := map[string]string{"..": "real", "0..": "positive"}[text]; ok {
		text = word
	}
	if s.Circular {
		text = "circular " + text
	}
	if s.Step > 0 {
		if text += " grid " + number(s.Step); s.Origin != 0 {
			text += " from " + number(s.Origin)
		}
	}
	for _, atom := range s.Atoms {
		text += " atom " + number(atom)
	}
	return text
}

// ParseSupport reads words such as "real", "positive", "0..1", "-5..", "circular", "circular -180..180",
// "1..5 grid 0.5", "grid 10 from 5" and "positive atom 0". A circle is by default from 0 to 360.
func ParseSupport(text string) (s Support, err error) {
	words := strings.Fields(strings.ToLower(text))
	number := func(word string, absent float64) float64 {
		if word == "" {
			return absent
		}
		v, bad := strconv.ParseFloat(word, 64)
		err = errors.Join(err, bad)
		return v
	}
	for i := 0; i < len(words); i++ {
		next := func() float64 {
			if i++; i == len(words) {
				return number("?", 0)
			}
			return number(words[i], 0)
		}
		switch low, high, isRange := strings.Cut(words[i], ".."); {
		case isRange:
			s.Low, s.High = number(low, math.Inf(-1)), number(high, math.Inf(1))
		case words[i] == "positive":
			s.Low, s.High = 0, math.Inf(1)
		case words[i] == "circular":
			s.Circular = true
		case words[i] == "grid":
			s.Step = next()
		case words[i] == "from":
			s.Origin = next()
		case words[i] == "atom":
			s.Atoms = append(s.Atoms, next())
		case words[i] != "real":
			err = errors.ErrUnsupported
		}
	}
	if err != nil || len(words) == 0 {
		return Support{}, fmt.Errorf(`%q is no support: use words such as "real", "positive", "0..1", "circular", "1..5 grid 0.5" or "positive atom 0"`, text)
	}
	if s.Circular && s.Low == 0 && s.High == 0 {
		s.High = 360
	}
	return s, s.Check()
}

// MarshalText is String, since JSON has no infinity.
func (s Support) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText is ParseSupport.
func (s *Support) UnmarshalText(text []byte) (err error) {
	*s, err = ParseSupport(string(text))
	return err
}
