package op

// A Kind is a sort of operator, and the flags that ask for it.
type Kind struct {
	// Name is the "op" of its steps, and what a plan with one requires.
	Name  string
	Flags []Flag
	// New returns a pointer into which a step's arguments are decoded.
	New func() Operator
	// FromFlags returns the operators that a query asks for, which may be none.
	FromFlags func(Values) ([]Operator, error)
}

// A Flag is a setting of a query. Every front end offers it: the command line as --NAME,
// Flight as a key and Python as a keyword.
type Flag struct {
	// Placeholder stands for the value in the help.
	Name, Placeholder, Help string
	// A Repeatable flag takes a list, and a Switch takes no value.
	Repeatable, Switch bool
	// Parse reads one value. Its error goes after the flag's name and the text.
	Parse func(text string) (any, error)
}

// Values holds what [Flag.Parse] gave for the flags of all kinds, by name.
type Values map[string][]any

// All returns the values of a flag.
func All[T any](v Values, flag string) []T {
	all := make([]T, len(v[flag]))
	for i, value := range v[flag] {
		all[i] = value.(T)
	}
	return all
}

// Last returns the value of a flag, or nil if it was not given.
func Last[T any](v Values, flag string) *T {
	all := All[T](v, flag)
	if len(all) == 0 {
		return nil
	}
	return &all[len(all)-1]
}
