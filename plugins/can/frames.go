package can

import (
	"github.com/unspool/unspool/plugins/can/internal/bus"
	"github.com/unspool/unspool/plugins/can/internal/dbc"
	"github.com/unspool/unspool/sdk/record"
)

// flagColumns follow the columns that declareFrames lists.
var flagColumns = [...]struct {
	name string
	flag bus.Flags
}{
	{"remote", bus.Remote},
	{"error", bus.Error},
	{"fd", bus.FD},
	{"bitrate_switch", bus.BitrateSwitch},
	{"error_state", bus.ErrorState},
	{"transmitted", bus.Transmitted},
}

type framesTopic struct{ rows *record.ColumnTopic }

func declareFrames(log *record.Log) framesTopic {
	columns := []record.Column{
		{Name: "channel", Type: record.Text},
		{Name: "id", Type: record.Uint32},
		{Name: "extended", Type: record.Bool},
		{Name: "data", Type: record.Bytes},
		{Name: "length", Type: record.Uint8},
	}
	for _, c := range flagColumns {
		columns = append(columns, record.Column{Name: c.name, Type: record.Bool})
	}
	rows := log.Columns(dbc.FramesTopic, columns...)
	rows.Describe("frame", "can")
	return framesTopic{rows}
}

func (t framesTopic) add(f *bus.Frame) {
	t.rows.Add(f.Time, func(row record.Value) {
		row.Field(0).SetText(f.Channel)
		row.Field(1).SetUint(uint64(f.ID))
		row.Field(2).SetBool(f.Flags&bus.Extended != 0)
		row.Field(3).SetBytes(f.Data)
		row.Field(4).SetUint(uint64(f.Length))
		for i := range flagColumns {
			row.Field(5 + i).SetBool(f.Flags&flagColumns[i].flag != 0)
		}
	})
}
