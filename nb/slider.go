package nb

import (
	"fmt"
	"html"
	"strings"

	"github.com/janpfeifer/gonb/gonbui/protocol"

	"github.com/manymodes/manymodes/nb/fig"
)

// slide shows the frame at the slider's position and hides the others.
const slide = `var at = +this.value; this.closest('.manymodes-slider').querySelectorAll('.manymodes-frame')` +
	`.forEach(function(frame, i) { frame.style.display = i === at ? 'block' : 'none' })`

// play moves the slider to its end, a frame every so many milliseconds, or pauses it.
const play = `var button = this, input = this.nextElementSibling;` +
	` function stop() { clearInterval(button.timer); button.timer = 0; button.textContent = 'Play' }` +
	` function show(at) { input.value = at; input.dispatchEvent(new Event('input')) }` +
	` if (button.timer) return stop(); if (input.value === input.max) show(0); button.textContent = 'Pause';` +
	` button.timer = setInterval(function() { show(+input.value + 1); if (input.value === input.max) stop() }, %d)`

// Slider shows one figure for each value, behind a slider that starts at the middle one.
//
// The frames are drawn now and kept in the page, so the slider needs no kernel: it works after the
// cell has ended and in exported HTML. A notebook that Jupyter does not yet trust shows the middle
// frame alone, as does a plain Go program. [Live] draws each frame when it is asked for.
func Slider[T any](label string, values []T, frame func(value T) fig.Figure) {
	showFrames(label, values, frame, len(values)/2, "")
}

// Animate is a [Slider] with a button that plays the frames in order, in about five seconds. It
// rests at the last frame.
func Animate[T any](label string, values []T, frame func(value T) fig.Figure) {
	milliseconds := min(max(5000/max(len(values), 1), 50), 700)
	showFrames(label, values, frame, len(values)-1, fmt.Sprintf(`<button type="button" data-lm-suppress-shortcuts="true"`+
		` style="width:5em;margin-right:8px;vertical-align:top" onclick="`+play+`">Play</button>`, milliseconds))
}

func showFrames[T any](label string, values []T, frame func(value T) fig.Figure, start int, button string) {
	if len(values) == 0 {
		Check(fmt.Errorf("the slider %q has no values", label))
	}
	caption := func(i int) string { return label + " = " + cellText(values[i]) }
	if send == nil {
		Show(caption(start), frame(values[start]))
		return
	}
	var page strings.Builder
	fmt.Fprintf(&page, `<div class="manymodes-slider">%s<input type="range" data-lm-suppress-shortcuts="true" aria-label="%s" min="0" max="%d" value="%d"`+
		` autocomplete="off" style="width:320px;max-width:70%%" oninput="%s">`, button, html.EscapeString(label), len(values)-1, start, slide)
	for i, value := range values {
		display := "none"
		if i == start {
			display = "block"
		}
		fmt.Fprintf(&page, `<div class="manymodes-frame" style="display:%s"><div>%s</div>%s</div>`,
			display, escapeHTML(caption(i)), pictureOf(frame(value)).html(caption(i)))
	}
	showText("slider: "+label, bundle{protocol.MIMETextHTML: page.String() + "</div>"})
}
