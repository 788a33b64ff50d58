package nb

import (
	"cmp"
	"fmt"
	"html"
	"strings"

	"github.com/janpfeifer/gonb/gonbui/protocol"

	"github.com/manymodes/manymodes/nb/fig"
)

// slide shows the frame at the slider's position and hides the others.
const slide = `var at = +this.value; this.closest('.manymodes-slider').querySelectorAll('.manymodes-frame')` +
	`.forEach(function(frame, i) { frame.style.display = i === at ? 'block' : 'none' })`

// Slider shows one figure for each value, behind a slider that starts at the middle one.
//
// The frames are drawn now and kept in the page, so the slider needs no kernel: it works after the
// cell has ended and in exported HTML. A notebook that Jupyter does not yet trust shows the middle
// frame alone, as does a plain Go program. [Live] draws each frame when it is asked for.
func Slider[T any](label string, values []T, frame func(value T) fig.Figure) {
	if len(values) == 0 {
		Check(fmt.Errorf("the slider %q has no values", label))
	}
	start := len(values) / 2
	caption := func(i int) string { return label + " = " + cellText(values[i]) }
	if send == nil {
		Show(caption(start), frame(values[start]))
		return
	}
	var page strings.Builder
	fmt.Fprintf(&page, `<div class="manymodes-slider"><input type="range" data-lm-suppress-shortcuts="true" aria-label="%s" min="0" max="%d" value="%d" style="width:320px" oninput="%s">`,
		html.EscapeString(label), len(values)-1, start, slide)
	for i, value := range values {
		display := "none"
		if i == start {
			display = "block"
		}
		figure := frame(value)
		fmt.Fprintf(&page, `<div class="manymodes-frame" style="display:%s"><div>%s</div>%s</div>`,
			display, escapeHTML(caption(i)), imageTag(Must(fig.PNG(figure)), cmp.Or(fig.AltText(figure), caption(i)), "max-width:100%"))
	}
	showText("slider: "+label, bundle{protocol.MIMETextHTML: page.String() + "</div>"})
}
