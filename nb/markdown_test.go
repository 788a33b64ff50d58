package nb

import (
	"errors"
	"testing"
)

func TestOnlyAFormatIsMarkdown(t *testing.T) {
	type name string
	for _, c := range []struct {
		format string
		args   []any
		want   string
	}{
		{"**%v**", []any{[]string{"<b>x</b>", "y"}}, `**\[&lt;b&gt;x&lt;/b&gt; y\]**`},
		{"%v; %s", []any{errors.New("no <b>x</b>\n# here"), name("*a*")}, `no &lt;b&gt;x&lt;/b&gt;<br>\# here; \*a\*`},
		{"%[1]q, %[1]s, `%[1]s`", []any{"wind_speed"}, "\"wind_speed\", wind_speed, `wind_speed`"},
		{"%q and `%s`", []any{"_a_\t", "_<a>*"}, "\"\\_a\\_&#92;t\" and `_<a>*`"},
		{"`%s` `%s`", []any{"a`<b>", "a|b"}, `<code>a&#96;&lt;b&gt;</code> <code>a\|b</code>`},
		{"```\n%s\n```\n%s", []any{"```\n<b>", "<b>"}, "````\n```\n<b>\n````\n&lt;b&gt;"},
		{"$w_1 = %.1f < %v$, %s", []any{[]float64{1, -2}, "a_b$<i>", "$5"}, `$w_1 = {[}1.0 -2.0{]} < a\_b\unicode{36}\lt i\gt $, <span>&#36;</span>5`},
		{"a ` and \\$%s", []any{"<b>"}, "a ` and \\$&lt;b&gt;"},
		{"%s\n%s", []any{"- a", "1. b"}, "\\- a\n1\\. b"},
		{"%*d%% %T %+.2f %c %s", []any{3, 7, 1.5, -0.5, '<'}, "  7% float64 -0.50 &lt; %!s(MISSING)"},
	} {
		if got := formatMarkdown(c.format, c.args...); got != c.want {
			t.Errorf("%q gave\n%s\nwant\n%s", c.format, got, c.want)
		}
	}
}
