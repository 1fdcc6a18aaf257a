package rosdefs

import (
	_ "embed"
	"strings"
	"sync"

	"github.com/unspool/unspool/sdk/codec/internal/msgdef"
)

var (
	//go:embed layouts.txt
	layoutsText string
	//go:embed services.txt
	servicesText string
	//go:embed layouts_ros1.txt
	ros1LayoutsText string
)

// A generation is ROS 1 or ROS 2.
type generation struct {
	version msgdef.Version
	// releases are those whose layouts differ, the likeliest first. The empty one is the
	// usual layout. The oldest stands for earlier releases too.
	releases []string
	// builtIn returns each standard type's layouts, by release, as the text of its file.
	builtIn func() map[fileName]map[string]string
}

// The usual layouts are those of Noetic and of Humble.
var (
	ros1 = &generation{msgdef.ROS1, []string{"", "melodic"}, readLayouts(ros1LayoutsText)}
	ros2 = &generation{msgdef.ROS2, []string{"", "galactic", "jazzy"}, readLayouts(layoutsText, servicesText)}
)

func readLayouts(tables ...string) func() map[fileName]map[string]string {
	return sync.OnceValue(func() map[fileName]map[string]string {
		types := map[fileName]map[string]string{}
		var pkg string
		for line := range strings.Lines(strings.Join(tables, "\n")) {
			words := strings.Fields(line)
			switch {
			case len(words) == 0 || words[0] == "#":
				continue
			case line[0] == '[':
				pkg = strings.Trim(words[0], "[]")
				continue
			}
			base, release, _ := strings.Cut(words[0], "@")
			text := spellOut(words[1:])
			name := fileName{pkg, kindOf(text), base}
			if types[name] == nil {
				types[name] = map[string]string{}
			}
			types[name][release] = text
		}
		return types
	})
}

// spellOut turns name:type and NAME=value:type into the lines of a definition.
func spellOut(members []string) string {
	var text strings.Builder
	for _, member := range members {
		name, typeName, _ := strings.Cut(member, ":")
		text.WriteString(typeName + " " + name + "\n")
	}
	return text.String()
}
