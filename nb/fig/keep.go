package fig

import (
	"gonum.org/v1/plot/font"

	"github.com/manymodes/manymodes/internal/cell/shared"
)

// Every plot refers to gonum's fonts, which a kept one must not copy.
func init() { shared.Pointers["font.DefaultCache"] = font.DefaultCache }
