package cli

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/spf13/pflag"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/query"
	"github.com/unspool/unspool/internal/util/flagvalue"
	"github.com/unspool/unspool/registry"
)

// A host holds the flags that all commands share, and what has to be undone at exit.
type host struct {
	bundled registry.Bundled
	log     *log

	config  registry.Config
	options core.Options
	verbose bool
	noCache bool
	// endsItself is set by a command whose normal end is a signal. It is then waited for.
	endsItself atomic.Bool

	mu       sync.Mutex
	cleanUps []func()
}

func (h *host) addFlags(flags *pflag.FlagSet) {
	flags.Var(flagvalue.Choice(&h.log.json, map[string]bool{"text": false, "json": true}), "log-format", "how stderr is written: text (default) or json")
	flags.BoolVarP(&h.verbose, "verbose", "v", false, "show what plugins print")
	flags.StringArrayVar(&h.config.Dirs, "plugin-dir", nil, "look for plugins in this `folder` first; repeatable")
	flags.Var(flagvalue.Pairs(&h.config.Pins), "plugin-sha256", "start a format's plugin only if it has this checksum, as `FORMAT=HEX`; repeatable")
	flags.BoolVar(&h.noCache, "no-cache", false, "neither use nor keep descriptions of files and plugins")
	flags.DurationVar(&h.config.Timeout, "plugin-timeout", 0, "how long a plugin may show no sign of life (default 1m)")
}

// addReadingFlags is for the commands that open files.
func (h *host) addReadingFlags(flags *pflag.FlagSet) {
	addSettings(flags, query.DamageSetting(&h.options.OnDamage))
	flags.Var(count(&h.options.Workers), "workers", "how many processors each plugin uses (default all)")
	flags.Var(count(&h.options.Partitions), "partitions", "how many files are described or read at once (default 32, which is also the most that are read)")
	flags.Var(size(&h.options.Memory), "memory", "how much may be decoded ahead of the output (default 96MiB, or 16MiB per worker)")
	limits := &h.config.Limits
	flags.Var(size(&limits.RecordBytes), "max-record-size", "largest message, page or line (default 1GiB)")
	flags.Var(size(&limits.ChunkBytes), "max-chunk-size", "largest chunk, decompressed (default 2GiB)")
	flags.Var(count(&limits.Expansion), "max-expansion", "how many times its stored size data may become, once past 64MiB (default 10000)")
	flags.Var(count(&limits.Nesting), "max-nesting", "deepest schema (default 48)")
	flags.Var(count(&limits.Columns), "max-columns", "most fields of a topic (default 100000)")
}

// maxWorkers is far above any use; each one costs goroutines and memory.
const maxWorkers = 1024

// openRegistry returns a registry that is closed at exit.
func (h *host) openRegistry() (*registry.Registry, error) {
	h.options.OnWarning = h.log.warn
	r, err := h.newRegistry()
	if err == nil {
		h.atExit(func() { _ = r.Close() }) // What is left of a temporary folder harms no result.
	}
	return r, err
}

func (h *host) newRegistry() (*registry.Registry, error) {
	config := h.config
	for _, dir := range config.Dirs {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, fault.New(fault.InvalidRequest, "--plugin-dir %s is not a folder", dir)
		}
	}
	if config.Timeout < 0 {
		return nil, fault.New(fault.InvalidRequest, "--plugin-timeout cannot be negative")
	}
	if h.options.Workers > maxWorkers {
		return nil, fault.New(fault.InvalidRequest, "--workers can be at most %d", maxWorkers)
	}
	if h.options.Partitions > maxWorkers {
		return nil, fault.New(fault.InvalidRequest, "--partitions can be at most %d", maxWorkers)
	}
	config.Dirs, config.FallbackDirs = h.pluginDirs()
	config.Bundled, config.Processors = h.bundled, min(h.options.Workers, runtime.NumCPU())
	config.CacheDir = h.cacheDir()
	if h.verbose {
		config.OnLog = h.log.pluginLine
	}
	return registry.New(config)
}

// cacheDir returns "" for no cache.
func (h *host) cacheDir() string {
	chosen := os.Getenv("UNSPOOL_CACHE_DIR")
	if h.noCache || chosen == "off" {
		return ""
	}
	if usual, err := os.UserCacheDir(); chosen == "" && err == nil {
		return filepath.Join(usual, "unspool")
	}
	return chosen
}

// atExit registers work for cleanUp, which may run while the command still does.
func (h *host) atExit(cleanUp func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cleanUps = append(h.cleanUps, cleanUp)
}

func (h *host) cleanUp() {
	// An interrupted command may register more while these run.
	for {
		h.mu.Lock()
		due := h.cleanUps
		h.cleanUps = nil
		h.mu.Unlock()
		if due == nil {
			return
		}
		for _, cleanUp := range slices.Backward(due) {
			cleanUp()
		}
	}
}
