package nb

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"html"
	"strings"
)

//go:embed panel.js
var panelScript string

// A liveAddress says whom the page asks for a redraw. It is zero where nobody will answer.
type liveAddress struct{ kernel, id string }

// panelHTML shows the first frame even where scripts do not run, as in an untrusted notebook.
func panelHTML(address liveAddress, frames []frame) string {
	var page strings.Builder
	first, style := frames[0], ""
	if first.clicks > 0 {
		style = "cursor:crosshair;user-select:none"
	}
	fmt.Fprintf(&page, `<div class="manymodes-figure" data-kernel="%s" data-id="%s" data-clickable="%t" data-state="%s">`,
		html.EscapeString(address.kernel), html.EscapeString(address.id), first.clicks > 0, jsonAttribute(first.settled()))
	fmt.Fprintf(&page, `<div class="manymodes-controls">%s</div><div class="manymodes-picture" style="%s">%s</div>`,
		first.controlsHTML(), style, first.html)
	page.WriteString(`<div class="manymodes-status tex2jax_ignore mathjax_ignore" role="status" style="white-space:pre-wrap;opacity:0.75;font-size:0.9em">` +
		`The controls are off, since this page runs no scripts. Run the cell, or trust the notebook.</div><div style="display:none">`)
	for i, f := range frames {
		fmt.Fprintf(&page, `<div class="manymodes-preset" data-state="%s" data-pixel="%s" data-controls="%s">`,
			jsonAttribute(f.settled()), jsonAttribute(f.pixel), html.EscapeString(f.controlsHTML()))
		if i > 0 { // The script keeps the first picture when it first replaces it.
			page.WriteString(f.html)
		}
		page.WriteString(`</div>`)
	}
	return page.String() + "</div><script>" + panelScript + "</script></div>"
}

func jsonAttribute(value any) string { return html.EscapeString(string(Must(json.Marshal(value)))) }

func (c *Controls) controlsHTML() string {
	const row = `<div class="tex2jax_ignore mathjax_ignore" style="display:flex;align-items:center;gap:10px;margin:4px 0">`
	var rows strings.Builder
	if c.plays {
		fmt.Fprintf(&rows, `%s%s<span class="manymodes-steps">step %d</span></div>`, row, buttons("Play", "Step", "Reset"), c.state.Steps)
	}
	for _, k := range c.asked {
		common := fmt.Sprintf(`data-lm-suppress-shortcuts="true" autocomplete="off" aria-label="%s"`, html.EscapeString(k.label))
		fmt.Fprintf(&rows, `%s<span style="min-width:8em;text-align:right">%s</span>`, row, escapeHTML(k.label))
		if k.options != nil {
			fmt.Fprintf(&rows, `<select %s>`, common)
			for i, option := range k.options {
				selected := ""
				if i == int(k.value) {
					selected = " selected"
				}
				fmt.Fprintf(&rows, `<option value="%d"%s>%s</option>`, i, selected, html.EscapeString(option))
			}
			rows.WriteString(`</select></div>`)
			continue
		}
		step := "any" // A step would move a start that is not a multiple of it.
		if k.whole {
			step = "1"
		}
		fmt.Fprintf(&rows, `<input type="range" %s min="%g" max="%g" step="%s" data-round="%g" value="%g" style="width:280px;min-width:0"><span>%s</span></div>`,
			common, k.lo, k.hi, step, k.step, k.value, k.text())
	}
	switch {
	case c.clicks > 1:
		rows.WriteString(row + buttons("Undo", "Clear") + `<span style="opacity:0.75">Click or drag on the plot to add points.</span></div>`)
	case c.clicks > 0:
		rows.WriteString(row + `<span style="opacity:0.75">Click or drag on the plot.</span></div>`)
	}
	return rows.String()
}

func buttons(names ...string) (page string) {
	for _, name := range names {
		page += fmt.Sprintf(`<button type="button" data-lm-suppress-shortcuts="true" data-button="%s" style="width:5em">%s</button>`, strings.ToLower(name), name)
	}
	return page
}

func (c *Controls) caption() string {
	var parts []string
	for _, k := range c.asked {
		parts = append(parts, k.label+" = "+k.text())
	}
	switch clicks := c.latestClicks(); {
	case len(clicks) > 1:
		parts = append(parts, fmt.Sprintf("%d points clicked", len(clicks)))
	case len(clicks) > 0:
		parts = append(parts, fmt.Sprintf("clicked at (%.4g, %.4g)", clicks[0][0], clicks[0][1]))
	}
	if c.plays {
		parts = append(parts, fmt.Sprint("step ", c.state.Steps))
	}
	return strings.Join(parts, ", ")
}
