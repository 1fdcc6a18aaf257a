package cli

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/query"
	"github.com/unspool/unspool/internal/storage"
)

// completeWithin is how long a shell waits for the names in a log. After that it gets none.
const completeWithin = 2 * time.Second

// addCompletions lets a shell complete topics and fields, in every command that has such flags.
func (h *host) addCompletions(root *cobra.Command) {
	if len(os.Args) < 2 || !strings.HasPrefix(os.Args[1], cobra.ShellCompRequestCmd) {
		return
	}
	offers := map[string]offer{
		"topic": offerTopics, "with": offerJoins,
		"fields": offerFields, "exclude": offerFields, "explode": offerFields, "select": offerFields,
		"time": offerFields, "x": offerFields, "y": offerFields,
	}
	for _, cmd := range root.Commands() {
		c := &completion{host: h, typed: map[string][]string{}}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			flag.Value = notedValue{flag.Value, func(text string) { c.typed[flag.Name] = append(c.typed[flag.Name], text) }}
			if offer := offers[flag.Name]; offer != nil {
				_ = cmd.RegisterFlagCompletionFunc(flag.Name, c.with(offer)) // A command's own completion stays.
			}
		})
		cmd.FParseErrWhitelist.UnknownFlags = true
		// Cobra takes a name of one letter, as in --y, for a shorthand, so each gets a flag that has it.
		for name, offer := range offers {
			if len(name) == 1 && cmd.Flags().Lookup(name) != nil && cmd.Flags().ShorthandLookup(name) == nil {
				twin := cmd.Flags().VarPF(cmd.Flags().Lookup(name).Value, name+"-twin", name, "")
				twin.Hidden = true
				_ = cmd.RegisterFlagCompletionFunc(twin.Name, c.with(offer)) // The flag is new.
			}
		}
	}
}

// A notedValue accepts any text. A line that is being typed may be wrong, and cobra parses it twice.
type notedValue struct {
	pflag.Value
	note func(string)
}

func (v notedValue) Set(text string) error {
	v.note(text)
	return nil
}

// An offer returns the names that may stand in a flag, and the part of the word that precedes them.
type offer func(files *catalog.Catalog, topic, word string) (before string, names []string)

// A completion has the flags that are on the line so far.
type completion struct {
	*host
	typed map[string][]string
}

func (c *completion) with(offer offer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, sources []string, word string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completeWithin)
		defer cancel()
		found := make(chan []string, 1)
		go func() { found <- c.candidates(ctx, offer, sources, word) }()
		select {
		case words := <-found:
			return words, cobra.ShellCompDirectiveNoFileComp
		case <-ctx.Done():
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
	}
}

// candidates returns none after any failure, which the command itself will report.
func (c *completion) candidates(ctx context.Context, offer offer, sources []string, word string) (words []string) {
	sources = slices.DeleteFunc(slices.Clone(sources), func(s string) bool { return s == stdinSource || storage.IsRemote(s) })
	config := catalog.Config{OnDamage: core.SkipDamage, OnWarning: func(*fault.Error) {}}
	for _, setting := range query.DecoderSettings(&config) {
		for _, text := range c.typed[setting.Flag] {
			_ = setting.Value.Set(text)
		}
	}
	c.verbose = false
	r, err := c.openRegistry()
	if err != nil || len(sources) == 0 {
		return nil
	}
	files, err := catalog.Open(ctx, r, sources, config)
	if err != nil {
		return nil
	}
	var topic string
	if topics := c.typed["topic"]; topics != nil {
		topic = topics[0]
	}
	before, names := offer(files, topic, word)
	for _, name := range names {
		if strings.HasPrefix(before+name, word) && isPlainWord(name) {
			words = append(words, before+name)
		}
	}
	return words
}

// isPlainWord keeps from the shell any name that it would split, expand or run.
func isPlainWord(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./:@+", r)
	})
}

func offerTopics(files *catalog.Catalog, _, _ string) (string, []string) {
	return "", files.TopicNames()
}

func offerJoins(files *catalog.Catalog, _, word string) (string, []string) {
	return word[:strings.IndexByte(word, '=')+1], files.TopicNames()
}

func offerFields(files *catalog.Catalog, topic, word string) (string, []string) {
	table, err := files.Table(topic, catalog.Strict)
	if err != nil {
		return "", nil
	}
	return word[:strings.LastIndexByte(word, ',')+1], appendPaths(nil, "", table.Schema.Fields())
}

func appendPaths(paths []string, parent string, fields []arrow.Field) []string {
	for _, f := range fields {
		paths = appendPaths(append(paths, parent+f.Name), parent+f.Name+".", fieldpath.Children(f.Type))
	}
	return paths
}
