package query

import (
	"errors"
	"strconv"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/operators"
	"github.com/unspool/unspool/internal/util/flagvalue"
)

// operatorSettings returns a setting for each flag of each operator.
func operatorSettings(q *catalog.Query) []Setting {
	var settings []Setting
	for _, kind := range operators.All {
		for _, flag := range kind.Flags {
			settings = append(settings, operatorSetting(q, flag))
		}
	}
	return settings
}

func operatorSetting(q *catalog.Query, flag op.Flag) Setting {
	s, isTyped := typedSetting(q, flag)
	if !isTyped {
		s = textSetting(q, flag)
	}
	s.Flag, s.Help, s.Switch = flag.Name, flag.Help, flag.Switch
	s.Value.Placeholder, s.Value.Repeatable = flag.Placeholder, flag.Repeatable
	if flag.Switch {
		s.Value.Placeholder = "bool" // The help shows no value for this type.
	}
	return s
}

// textSetting keeps a flag's text in the query's Flags.
func textSetting(q *catalog.Query, flag op.Flag) Setting {
	store := func(text string) error {
		if !flag.Repeatable {
			delete(q.Flags, flag.Name)
		}
		if flag.Switch {
			on, err := strconv.ParseBool(text)
			if err != nil {
				return errors.New("it must be true or false")
			}
			if text = "true"; !on {
				return nil
			}
		}
		if _, err := flag.Parse(text); err != nil {
			return err
		}
		if q.Flags == nil {
			q.Flags = map[string][]string{}
		}
		q.Flags[flag.Name] = append(q.Flags[flag.Name], text)
		return nil
	}
	return Setting{
		Value:       flagvalue.Value{Parse: store},
		followValue: func() (any, bool) { return q.Flags[flag.Name], len(q.Flags[flag.Name]) > 0 },
	}
}
