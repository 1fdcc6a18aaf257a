package record

// Restartable says that the loop can start at any record, since it carries nothing from
// one record to the next. Call it once, after the file's header and before the first
// [Log.Next], and list [sdk.CanResume] in the descriptor.
func (l *Log) Restartable() { l.RestartableWith(nil, nil) }

// RestartableWith is [Log.Restartable] for a loop with state, such as the definitions
// seen so far. save returns that state, between two records. A pass that starts later
// runs the loop function from its top, and this call then gives restore the state and
// moves to its record.
func (l *Log) RestartableWith(save func() ([]byte, error), restore func([]byte) error) {}
