package sheet

import (
	"strings"
	"testing"
)

func TestDatesAreToldFromLabels(t *testing.T) {
	for want, cells := range map[bool]string{
		true:  "2024-01-31|2024-01-31T09:30|1/31/24|31.1.2024|09:30|31 Jan 2024|31-JAN|3. March|31Jan2024|Sept 3|Jan-24|Monday, May 6|2024年1月",
		false: "|2024|1.5|1-2|1/2|1-2/3|May|3 marks|Market 1|Decade-2|31Jan|a1:2|4WD",
	} {
		for cell := range strings.SplitSeq(cells, "|") {
			if IsDate(cell) != want {
				t.Errorf("%q is a date: want %v", cell, want)
			}
		}
	}
}
