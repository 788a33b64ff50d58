package fig

import (
	"gonum.org/v1/plot/font"

	"github.com/manymodes/manymodes/internal/keep"
)

// Every plot refers to gonum's fonts, which a kept one must not copy.
func init() { keep.Share("font.DefaultCache", font.DefaultCache) }
