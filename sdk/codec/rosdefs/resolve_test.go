package rosdefs_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/codec/cdr"
	"github.com/unspool/unspool/sdk/codec/ros1"
	"github.com/unspool/unspool/sdk/codec/rosdefs"
)

var rule = "\n" + strings.Repeat("=", 80) + "\n"

// A channel is one that is resolved as a decoder would.
type channel struct {
	rosdefs.Stored
	others  []rosdefs.Stored
	files   tree
	payload string
}

func ros1Type(name, md5, text string) rosdefs.Stored {
	return rosdefs.Stored{TypeName: name, Definition: text, Encoding: "ros1msg", MD5: md5}
}

func ros2Type(name, encoding, text string) rosdefs.Stored {
	return rosdefs.Stored{TypeName: name, Definition: text, Encoding: encoding}
}

func (c channel) resolve(tb testing.TB) (*rosdefs.Type, error) {
	tb.Helper()
	dir := ""
	if c.files != nil {
		dir = c.files.write(tb)
	}
	parsers := map[string]func(string, []byte, scan.Limits) (codec.Type, error){"ros1msg": ros1.Parse, "ros2msg": cdr.ParseMsg, "ros2idl": cdr.ParseIDL}
	parsed, err := codec.Type(nil), errors.New("there is no decoder")
	if parse := parsers[c.Encoding]; parse != nil {
		parsed, err = parse(c.TypeName, []byte(c.Definition), scan.Limits{})
	}
	finder := must(rosdefs.NewFinder(dir, scan.Limits{})).WithLog(slices.Values(append(c.others, c.Stored)))
	return finder.Resolve(c.Stored, parsed, err, slices.Values([][]byte{[]byte(c.payload)}))
}

// outcome is the names of the fields and the kind of the payload's warning, or the error.
func (c channel) outcome(tb testing.TB) string {
	tb.Helper()
	found, err := c.resolve(tb)
	if err != nil {
		return fmt.Sprintf("%s: %v", fault.From(err, "").Kind, err)
	}
	program := found.Compile(fieldpath.Selection{})
	table := column.NewTable(program.Schema())
	defer func() { table.Finish().Release() }()
	outcome := outline(arrow.StructOf(found.Schema().Fields()...))
	if c.payload == "" {
		return outcome
	}
	if _, err := program.Decode(table, [][]byte{[]byte(c.payload)}); err != nil {
		return outcome + " misfit"
	}
	if warning := table.Warning(); warning != nil {
		outcome += " " + string(fault.From(warning, "").Kind)
	}
	return outcome
}

func outline(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.StructType:
		var names []string
		for _, f := range t.Fields() {
			names = append(names, f.Name+outline(f.Type))
		}
		return "{" + strings.Join(names, " ") + "}"
	case arrow.ListLikeType:
		return outline(t.Elem())
	}
	return ""
}

type resolution struct {
	channel
	// want is the outcome. That of an error has "…" for what does not matter.
	want string
}

func checkResolutions(t *testing.T, cases map[string]resolution) {
	t.Helper()
	t.Setenv("AMENT_PREFIX_PATH", "")
	for name, c := range cases {
		got := c.outcome(t)
		phrases := strings.Split(c.want, "…")
		if len(phrases) == 1 && got != c.want || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(got, p) }) {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

// The sums are those in the classes that ROS generates.
func TestEachROS1LayoutHasItsSum(t *testing.T) {
	count := 0
	for line := range strings.Lines(string(must(os.ReadFile("testdata/md5sums.txt")))) {
		name, md5, _ := strings.Cut(strings.TrimSpace(line), " ")
		c := channel{Stored: ros1Type(name, md5, ""), payload: "data"}
		if _, err := c.resolve(t); err != nil {
			t.Error(err)
		}
		c.MD5 = strings.Repeat("1", 32)
		if _, err := c.resolve(t); !errors.Is(err, fault.UnsupportedEncoding) {
			t.Errorf("%s with another sum gives %v", name, err)
		}
		count++
	}
	if count < 150 {
		t.Errorf("there are only %d sums", count)
	}
}

func TestROS1Definitions(t *testing.T) {
	// The sums of the types in acme are those that rosbags computes.
	const (
		int16Sum, pointStampedSum = "8524586e34fbd7cb1c08c5f5f1ca0e57", "c63aecb41bfdfd6b7e1fac37c7cbe7bf"
		fixSum, goalSum           = "8ac201ba00c9da95576b7e4739cd6d90", "fadd5e322f12ae6f5c40cdd9107903ad"
		fix                       = "Part[] parts # all\nbyte LOW = -1 # a comment\nstring NAME= a # b \nfloat32[2] xy"
		header                    = "header{seq stamp{sec nanosec} frame_id}"
		noParts                   = "\x00\x00\x00\x00" + "12345678"
	)
	whole, older := ros1Type("acme/Fix", fixSum, fix+rule+"MSG: acme/Part\nint8 n"), ros1Type("acme/Fix", int16Sum, fix+rule+"MSG: acme/Part\nint8 old")
	blank, partial := ros1Type("acme/Fix", fixSum, ""), ros1Type("acme/Fix", fixSum, fix)
	workspace := func(part string) tree { return tree{"src/acme/msg/Fix.msg": fix, "src/acme/msg/Part.msg": part} }
	checkResolutions(t, map[string]resolution{
		"empty":       {channel{Stored: ros1Type("std_msgs/Int16", int16Sum, "\n"), payload: "12"}, "{data}"},
		"broken":      {channel{Stored: ros1Type("std_msgs/Int16", int16Sum, "none"), payload: "12"}, "{data}"},
		"no sum":      {channel{Stored: ros1Type("std_msgs/Int16", "*", ""), payload: "12"}, "{data} assumed-definition"},
		"another sum": {channel{Stored: ros1Type("std_msgs/Int16", fixSum, ""), payload: "12"}, "unsupported-encoding…" + int16Sum + "…" + fixSum + "…definitions=DIR"},
		"no parts":    {channel{Stored: ros1Type("geometry_msgs/PointStamped", pointStampedSum, "Header header\nPoint point")}, "{" + header + " point{x y z}}"},
		"roslib":      {channel{Stored: ros1Type("acme/Old", "*", "Header h"+rule+"MSG: roslib/Header\nuint32 seq")}, "{h{seq}}"},
		"no fields":   {channel{Stored: ros1Type("acme/Ping", "d41d8cd98f00b204e9800998ecf8427e", "")}, "{}"},
		"unknown":     {channel{Stored: blank, payload: noParts}, "unsupported-encoding…no definition of acme/Fix…definitions=DIR"},
		"lost part":   {channel{Stored: partial, payload: noParts}, "unsupported-encoding…acme/Part…definitions=DIR"},

		"another connection":  {channel{Stored: blank, others: []rosdefs.Stored{older, whole}, payload: noParts}, "{parts{n} xy}"},
		"part of another":     {channel{Stored: partial, others: []rosdefs.Stored{ros1Type("acme/Part", "*", "int8 n")}}, "{parts{n} xy}"},
		"only an older one":   {channel{Stored: blank, others: []rosdefs.Stored{older}, payload: noParts}, "unsupported-encoding…another version"},
		"not that of ROS 2":   {channel{Stored: partial, others: []rosdefs.Stored{ros2Type("acme/msg/Part", "ros2msg", "int8 n")}}, "unsupported-encoding…acme/Part"},
		"workspace":           {channel{Stored: blank, files: workspace("\ufeffint8 n\r\n"), payload: noParts}, "{parts{n} xy}"},
		"changed workspace":   {channel{Stored: blank, files: workspace("int8 m"), payload: noParts}, "{parts{m} xy} assumed-definition"},
		"log over a mismatch": {channel{Stored: blank, files: workspace("int8 m"), others: []rosdefs.Stored{whole}, payload: noParts}, "{parts{n} xy}"},
		"action file": {
			channel{Stored: ros1Type("acme/GoActionGoal", goalSum, ""), files: tree{"acme/action/Go.action": "int8 a\n---\n---\n"}, payload: strings.Repeat("\x00", 29)},
			"{" + header + " goal_id{stamp{sec nanosec} id} goal{a}}",
		},
	})
}

func TestIncompleteROS2Definitions(t *testing.T) {
	const le = "\x00\x01\x00\x00"
	temp := ros2Type("acme/msg/Temp", "ros2msg", "Header header\nPart p")
	checkResolutions(t, map[string]resolution{
		"parts from the log": {
			channel{Stored: temp, others: []rosdefs.Stored{ros2Type("acme/msg/Other", "ros2msg", "Part p"+rule+"MSG: acme/Part\nint8 n")}},
			"{header{stamp{sec nanosec} frame_id} p{n}}",
		},
		"parts from a folder": {channel{Stored: temp, files: tree{"acme/msg/Part.msg": "int8 m", "acme/msg/Header.msg": "int8 own"}}, "{header{own} p{m}}"},
		"lost part":           {channel{Stored: temp}, "unsupported-encoding…acme/msg/Part…definitions=DIR"},
		"part of a later release": {
			channel{Stored: ros2Type("acme/msg/Id", "ros2msg", "rosbag2_interfaces/ReadSplitEvent e"), payload: le + strings.Repeat("\x04\x00\x00\x00abc\x00", 3)},
			"{e{closed_file opened_file node_name}}",
		},
		"a stub in the log": {
			channel{Stored: ros2Type("std_msgs/msg/Float64", "", ""), others: []rosdefs.Stored{ros2Type("std_msgs/msg/Float64", "ros2msg", "int8 stub")}, payload: le + "12345678"},
			"{data}",
		},
		"blank with a value": {channel{Stored: ros2Type("acme/msg/Flag", "ros2msg", ""), payload: le + "\x01"}, "{} assumed-definition"},
		"blank without":      {channel{Stored: ros2Type("acme/msg/Ping", "ros2msg", ""), payload: le + "\x00\x00\x00\x00"}, "{}"},
		"Empty":              {channel{Stored: ros2Type("std_msgs/msg/Empty", "ros2msg", ""), payload: le + "\x7f"}, "{}"},
	})
}

func TestServicesAndActionsAsRosbag2StoresThem(t *testing.T) {
	const (
		info     = "{info{event_type stamp{sec nanosec} client_gid sequence_number} "
		goalInfo = "{goal_id{uuid} stamp{sec nanosec}}"
		partIDL  = "IDL: acme/Part\n#include \"x.idl\"\nmodule acme { module msg { struct Part { long n; }; }; };"
	)
	inIDL := rule + "IDL: acme/action/Go\nmodule acme { module action { struct Go_Goal { long g; }; struct Go_Result { long r; }; struct Go_Feedback { long f; }; }; };"
	action := rule + "ACTION: acme/action/Go\nint32 g\n---\nint32 r\n---\nint32 f"
	cases := map[string]resolution{
		"unknown":  {channel{Stored: ros2Type("acme/srv/Set_Event", "unknown", rule+"SRV: acme/srv/Set\nbool on\n---")}, info + "request{on} response{}}"},
		"built in": {channel{Stored: ros2Type("std_srvs/srv/Trigger_Event", "unknown", "")}, info + "request{} response{success message}}"},
		"spelled out": {
			channel{Stored: ros2Type("acme/srv/Set_Event", "ros2msg", "service_msgs/ServiceEventInfo info\nacme/srv/Set_Request[<=1] request"+rule+"MSG: acme/srv/Set_Request\nbool on")},
			info + "request{on}}",
		},
		"that of another": {channel{Stored: ros2Type("acme/msg/Fix", "ros2msg", action)}, "unsupported-encoding…acme/action/Go"},
	}
	for _, encoding := range []string{"ros2msg", "ros2idl"} {
		text := rule + "SRV: acme/srv/Set\nPart p\n---\nbool ok" + rule + "MSG: acme/Part\n" + rule + partIDL
		cases["a part in IDL, as "+encoding] = resolution{channel{Stored: ros2Type("acme/srv/Set_Event", encoding, text)}, info + "request{p{n}} response{ok}}"}
	}
	for name, want := range map[string]string{
		"acme/action/Go_FeedbackMessage":   "{goal_id{uuid} feedback{f}}",
		"acme/action/Go_SendGoal_Event":    info + "request{goal_id{uuid} goal{g}} response{accepted stamp{sec nanosec}}}",
		"acme/action/Go_GetResult_Event":   info + "request{goal_id{uuid}} response{status result{r}}}",
		"action_msgs/msg/GoalStatusArray":  "{status_list{goal_info" + goalInfo + " status}}",
		"action_msgs/srv/CancelGoal_Event": info + "request{goal_info" + goalInfo + "} response{return_code goals_canceling" + goalInfo + "}}",
	} {
		cases[name] = resolution{channel{Stored: ros2Type(name, "ros2msg", action)}, want}
		cases[name+" unknown"] = resolution{channel{Stored: ros2Type(name, "unknown", action)}, want}
		cases[name+" in IDL"] = resolution{channel{Stored: ros2Type(name, "ros2idl", inIDL)}, want}
		cases[name+" blank"] = resolution{channel{Stored: ros2Type(name, "unknown", ""), others: []rosdefs.Stored{ros2Type("acme/action/Go_SendGoal_Event", "ros2msg", action)}}, want}
	}
	checkResolutions(t, cases)
}

func TestTextsAsWritersJoinThem(t *testing.T) {
	bar, part := strings.TrimSpace(rule), "MSG: acme/Part\nint8 n"
	cases := map[string]resolution{}
	for text, want := range map[string]string{
		"bool b" + bar + "\n" + part:                 "{p{n} b}",
		"string b " + bar + "\r\n\r\n" + part:        "{p{n} b}",
		"bool b===\n" + part:                         "{p{n} b}",
		"bool b true" + bar + "\n" + part:            "{p{n} b}",
		"bool b # on" + bar + part:                   "{p{n} b}",
		"bool b\n" + bar + part:                      "{p{n} b}",
		"int8 B=1" + bar + "\n" + part:               "{p{n}}",
		"# the end" + bar + "\n" + part:              "{p{n}}",
		"string LINE=" + bar + rule + part:           "{p{n}}",
		"# === MSG: a/B\nbool b" + rule + part:       "{p{n} b}",
		rule + part + "\nstring m" + bar:             "{p{n m}}",
		rule + "MSG: acme/Part" + bar + "\nMSG: a/B": "{p{}}",
		rule + "MSG: acme/Part\n\ufeffint8 n":        "{p{n}}",
		"bool b\rbool c" + rule + part:               "{p{n} b c}",
		"@optional bool b" + rule + part:             "{p{n} b}",
		"@optional # maybe\nbool b" + rule + part:    "{p{n} b}",
		"bool b" + bar + "\nbool c" + rule + part:    "unsupported-encoding…line 2…equals signs",
		"bool b" + bar + "\n" + part + "\nint8":      "unsupported-encoding…line 5",
	} {
		cases[text] = resolution{channel{Stored: ros2Type("acme/msg/Fix", "ros2msg", "Part p\n"+text)}, want}
	}
	cases["service"] = resolution{channel{Stored: ros2Type("acme/srv/Set_Request", "ros2msg", "Part p\n---"+bar+"\n"+part)}, "{p{n}}"}
	checkResolutions(t, cases)
}
