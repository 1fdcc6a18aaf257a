package catalog

import (
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

// warnOfMiss reports a window that lies before or after all log times, which happens when
// it is given in seconds.
func (c *Catalog) warnOfMiss(topicFiles []*topicFile, window scan.Window, offset int64) {
	all := scan.Window{Start: allTime.End, End: allTime.Start}
	for _, p := range topicFiles {
		if p.timestamp.Kind != scan.LogTime || p.topic.LogSpan == nil {
			return
		}
		all.Start = min(all.Start, addClamped(p.topic.LogSpan.Start, offset))
		all.End = max(all.End, addClamped(p.topic.LogSpan.End, offset))
	}
	if !window.Overlaps(all) {
		c.config.OnWarning(fault.New(fault.EmptyWindow,
			"the window holds no row: the topic's times run from %d to %d nanoseconds; +1.5s counts from the start of the recording", all.Start, all.End))
	}
}
