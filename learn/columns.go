package learn

// A ColumnKind says what a table's column holds, and so how it is coded as numbers.
type ColumnKind string

// The kinds of column. A missing value is NaN in each of its matrix columns.
const (
	RealColumn     ColumnKind = ""         // the number itself
	CountColumn    ColumnKind = "count"    // a whole number from 0, itself
	BinaryColumn   ColumnKind = "binary"   // 0 or 1
	CategoryColumn ColumnKind = "category" // a matrix column for each level, with 1 in the row's own and 0 in the others

	// These two are for inputs only.
	FactorColumn ColumnKind = "factor" // a category of many values: the number of the row's level, from 0
	TimeColumn   ColumnKind = "time"   // days since 1970-01-01
)

// A Column describes one column of a table well enough to code the same column of another table.
type Column struct {
	Name     string
	Position int        `json:",omitempty"` // in its table, from 1; it tells apart columns of one name
	Kind     ColumnKind `json:",omitempty"`
	Levels   []string   `json:",omitempty"` // a category's values; what 0 and 1 stand for in a binary column of words
	Unit     string     `json:",omitempty"` // written beside each number, such as "%" or "$"
	Support  Support    `json:",omitzero"`  // of a real column
	// DateOrder is how a time's dates such as 01/02/03 were meant, as a data.DateOrder.
	DateOrder string `json:",omitempty"`
}

// Columns describe the table behind some [Pairs]. Each Column takes the next Width columns of the
// matrix X or Y.
type Columns struct {
	X, Y []Column
}

// Width returns how many matrix columns the column takes.
func (c Column) Width() int {
	if c.Kind == CategoryColumn {
		return len(c.Levels)
	}
	return 1
}

// CodedNames returns a name for each matrix column that the columns take, such as "area" or
// "colour=red".
func CodedNames(columns []Column) (names []string) {
	for _, c := range columns {
		switch {
		case c.Kind == CategoryColumn:
			for _, level := range c.Levels {
				names = append(names, c.Name+"="+level)
			}
		case c.Kind == BinaryColumn && len(c.Levels) == 2:
			names = append(names, c.Name+"="+c.Levels[1])
		default:
			names = append(names, c.Name)
		}
	}
	return names
}
