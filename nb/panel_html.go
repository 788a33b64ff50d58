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
	if first.clickable {
		style = "cursor:crosshair"
	}
	fmt.Fprintf(&page, `<div class="manymodes-panel" data-kernel="%s" data-id="%s" data-clickable="%t" data-state="%s">`,
		html.EscapeString(address.kernel), html.EscapeString(address.id), first.clickable, jsonAttribute(first.settled()))
	fmt.Fprintf(&page, `<div class="manymodes-controls">%s</div><div class="manymodes-picture" style="%s">%s</div>`,
		first.controlsHTML(), style, first.html)
	page.WriteString(`<div class="manymodes-status tex2jax_ignore mathjax_ignore" role="status" style="white-space:pre-wrap;opacity:0.75"></div><div style="display:none">`)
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
	var rows strings.Builder
	for _, k := range c.asked {
		common := fmt.Sprintf(`data-lm-suppress-shortcuts="true" autocomplete="off" aria-label="%s"`, html.EscapeString(k.label))
		fmt.Fprintf(&rows, `<div class="tex2jax_ignore mathjax_ignore" style="display:flex;align-items:center;gap:10px;margin:4px 0">`+
			`<span style="min-width:6em;text-align:right">%s</span>`, escapeHTML(k.label))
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
	if c.clickable {
		rows.WriteString(`<div style="margin:4px 0;opacity:0.75">Click on the plot.</div>`)
	}
	return rows.String()
}

func (c *Controls) caption() string {
	var parts []string
	for _, k := range c.asked {
		parts = append(parts, k.label+" = "+k.text())
	}
	if click := c.state.Click; click != nil {
		parts = append(parts, fmt.Sprintf("clicked at (%.4g, %.4g)", click[0], click[1]))
	}
	return strings.Join(parts, ", ")
}
