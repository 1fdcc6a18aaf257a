package cstruct

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A preprocessor turns files into the tokens that a compiler would parse.
type preprocessor struct {
	options Options
	macros  map[string]*macro
	// active are the macros being expanded, and expanded counts the tokens that all have made.
	active   map[string]bool
	expanded int

	// readOnce has the files so far, and is true of those that are not to be read again.
	readOnce map[string]bool
	// included counts the bytes of all #include lines, and depth those that are open.
	included, depth int
	// missing is the first of the program's own headers that was not found.
	missing string
	// assumption is the first test of a macro that such a header may define.
	assumption error
	// guard is the macro of the latest include guard.
	guard string
	// asksLanguage is set once a condition has named a macro that tells C from C++.
	asksLanguage bool

	conditions []condition
	pack       uint8
	packs      []pushedPack

	out []token
	err error
}

// A condition is an open #if. It is done once no later branch can be taken.
type condition struct {
	start       token
	taken, done bool
}

type pushedPack struct {
	name string
	pack uint8
}

func newPreprocessor(options Options) *preprocessor {
	return &preprocessor{options: options, readOnce: map[string]bool{}, macros: map[string]*macro{}, active: map[string]bool{}}
}

func (p *preprocessor) fail(err error) { p.err = cmp.Or(p.err, err) }

func (p *preprocessor) skipping() bool {
	return len(p.conditions) > 0 && !p.conditions[len(p.conditions)-1].taken
}

func (p *preprocessor) read(file File) {
	if p.readOnce[file.Name] {
		return
	}
	p.readOnce[file.Name] = false
	tokens, err := tokenize(file)
	p.fail(err)
	outer := len(p.conditions)
	for len(tokens) > 0 && p.err == nil {
		isDirective, n := tokens[0].text == "#", 1
		for n < len(tokens) && (!tokens[n].startsLine || !isDirective && tokens[n].text != "#") {
			n++
		}
		switch {
		case isDirective && n > 1:
			if isGuard(tokens, n) {
				p.guard = tokens[2].text
			}
			p.directive(tokens[1], tokens[2:n])
		case !isDirective && !p.skipping():
			p.emit(p.expand(tokens[:n], 0))
		}
		tokens = tokens[n:]
	}
	if len(p.conditions) > outer {
		p.fail(p.conditions[outer].start.errorf("the #if has no #endif"))
	}
}

// isGuard reports whether the tokens start with a line of n that is "#ifndef X", and then a "#define X" without a value.
func isGuard(tokens []token, n int) bool {
	return n == 3 && len(tokens) >= 6 && tokens[1].text == "ifndef" && tokens[4].text == "define" && tokens[5].text == tokens[2].text &&
		(len(tokens) == 6 || tokens[6].startsLine)
}

func (p *preprocessor) emit(tokens []token) {
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		if t.text == "_Pragma" && i+3 < len(tokens) {
			words, _ := tokenize(File{Text: []byte(strings.Trim(tokens[i+2].text, `"`))})
			p.pragma(t, words)
			i += 3
			continue
		}
		t.pack = p.pack
		p.out = append(p.out, t)
	}
}

func (p *preprocessor) directive(name token, args []token) {
	switch name.text {
	case "if", "ifdef", "ifndef":
		outerSkips := p.skipping()
		taken := !outerSkips && p.holds(name, args)
		p.conditions = append(p.conditions, condition{name, taken, taken || outerSkips})
		return
	case "elif", "elifdef", "elifndef", "else", "endif":
		p.nextBranch(name, args)
		return
	}
	switch {
	case p.skipping():
	case name.text == "error":
		p.doubt(name, "the header stops at an #error; give it the macros of the build", false)
	case len(args) == 0:
	case name.text == "include":
		p.include(name, args)
	case name.text == "define":
		p.macros[args[0].text] = newMacro(args[1:])
	case name.text == "undef":
		delete(p.macros, args[0].text)
	case name.text == "pragma":
		p.pragma(name, args)
	}
}

func (p *preprocessor) nextBranch(name token, args []token) {
	last := len(p.conditions) - 1
	switch {
	case last < 0:
		p.fail(name.errorf("the #%s has no #if", name.text))
	case name.text == "endif":
		p.conditions = p.conditions[:last]
	default:
		c := &p.conditions[last]
		c.taken = !c.done && (name.text == "else" || p.holds(name, args))
		c.done = c.done || c.taken
	}
}

func (p *preprocessor) holds(name token, args []token) bool {
	if len(args) == 0 {
		p.fail(name.errorf("the #%s has no condition", name.text))
		return false
	}
	p.asksLanguage = p.asksLanguage || slices.ContainsFunc(args, tellsLanguage)
	if strings.HasSuffix(name.text, "def") {
		return p.isDefined(args[0]) != strings.HasSuffix(name.text, "ndef")
	}
	condition := &parser{scope: &scope{}, inCondition: true, tokens: p.resolveDefined(p.expand(p.resolveHasInclude(args), 0))}
	v := condition.expression()
	if condition.at < len(condition.tokens) {
		condition.unexpected()
	}
	if p.fail(condition.err); condition.undefined != "" && p.missing != "" {
		p.doubt(name, "the #if tests "+condition.undefined+", which may come from "+p.missing+"; "+includeRemedy, false)
		p.assumeUndefined(name, condition.undefined)
	}
	return v.n != 0
}

func (p *preprocessor) isDefined(name token) bool {
	if p.macros[name.text] == nil {
		p.assumeUndefined(name, name.text)
	}
	return p.macros[name.text] != nil
}

// assumeUndefined passes over the names with a leading underscore, which are the compiler's.
func (p *preprocessor) assumeUndefined(at token, name string) {
	if p.assumption == nil && p.missing != "" && name != p.guard && !strings.HasPrefix(name, "_") {
		p.assumption = at.errorf("%s is taken as not defined, but may come from %s, which is not found; %s", name, p.missing, includeRemedy)
	}
}

// resolveDefined replaces each "defined X" and "defined(X)" with its value.
func (p *preprocessor) resolveDefined(tokens []token) (out []token) {
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		if t.text == "defined" && i+1 < len(tokens) {
			i++
			name := tokens[i]
			if name.text == "(" && i+2 < len(tokens) {
				name, i = tokens[i+1], i+2
			}
			if t.text = "0"; p.isDefined(name) {
				t.text = "1"
			}
		}
		out = append(out, t)
	}
	return out
}

func (p *preprocessor) pragma(at token, words []token) {
	switch {
	case len(words) == 1 && words[0].text == "once":
		p.readOnce[at.file] = true
	case len(words) < 2:
	case words[0].text == "pack":
		p.pragmaPack(at, words[1:])
	case words[0].text == "scalar_storage_order" && words[1].text == "big" && !p.options.BigEndian:
		p.fail(at.errorf("the header asks for big-endian structs; set the byte order to big"))
	}
}

func (p *preprocessor) pragmaPack(at token, words []token) {
	var action, name string
	pack := -1
	for _, word := range words {
		switch n, err := strconv.ParseUint(word.text, 0, 8); {
		case word.text == "push" || word.text == "pop":
			action = word.text
		case word.isWord():
			name = word.text
		case err == nil && n <= 16 && n&(n-1) == 0:
			pack = int(n)
		case word.text != "(" && word.text != "," && word.text != ")":
			p.fail(at.errorf("#pragma pack takes 1, 2, 4, 8 or 16, not %s", word.text))
		}
	}
	switch {
	case p.macros[name] != nil || name != "" && action == "":
		p.fail(at.errorf("compilers differ on #pragma pack with the name %s; write the number", name))
	case action == "push":
		p.packs = append(p.packs, pushedPack{name, p.pack})
	case action == "pop":
		p.popPack(name)
	default:
		p.pack = 0
	}
	if pack >= 0 {
		p.pack = uint8(pack)
	}
}

func (p *preprocessor) popPack(name string) {
	for i, pushed := range slices.Backward(p.packs) {
		if name == "" || pushed.name == name {
			p.pack, p.packs = pushed.pack, p.packs[:i]
			return
		}
	}
}
