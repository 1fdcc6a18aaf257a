package cstruct

import (
	"path"
	"slices"
	"strings"
)

// maxIncluded bounds the bytes of files that include each other over and over.
const maxIncluded = 64 << 20

// includeTarget returns what follows an #include or a __has_include, without its brackets.
func (p *preprocessor) includeTarget(args []token) (name string, quoted bool) {
	if args[0].isWord() {
		args = p.expand(args, 0)
	}
	for _, t := range args {
		name += t.text
	}
	return strings.ReplaceAll(strings.Trim(name, `"<>`), `\`, "/"), strings.HasPrefix(name, `"`)
}

func (p *preprocessor) locate(at token, name string, quoted bool) (File, bool) {
	if p.options.Include == nil {
		return File{}, false
	}
	if !quoted {
		at.file = ""
	}
	return p.options.Include(name, at.file)
}

func (p *preprocessor) include(at token, args []token) {
	name, quoted := p.includeTarget(args)
	if p.includePack(at, strings.TrimSuffix(name, ".h")) {
		return
	}
	file, found := p.locate(at, name, quoted)
	if !found {
		if p.missing == "" && !isStandardHeader(name) {
			p.missing = name
		}
		p.read(File{"<" + name + ">", []byte(macrosOf(name))})
		p.doubt(at, "#include "+name+" is not found; give its folder in include_dirs", quoted && namesPacking(strings.TrimSuffix(path.Base(name), path.Ext(name))))
		return
	}
	if p.included += len(file.Text) + 1024; p.depth == maxDepth || p.included > maxIncluded {
		p.fail(at.errorf("files include each other without end, at %s", name))
		return
	}
	p.depth++
	p.read(file)
	p.depth--
}

// resolveHasInclude replaces each "__has_include(X)" with its value.
func (p *preprocessor) resolveHasInclude(tokens []token) (out []token) {
	for ; len(tokens) > 0; tokens = tokens[1:] {
		t := tokens[0]
		if t.text == "__has_include" && len(tokens) > 3 && tokens[1].text == "(" {
			end := slices.IndexFunc(tokens, func(t token) bool { return t.text == ")" })
			if end <= 2 {
				return append(out, tokens...)
			}
			name, quoted := p.includeTarget(tokens[2:end])
			if _, found := p.locate(t, name, quoted); found {
				t.text = "1"
			} else {
				t.text = "0"
			}
			tokens = tokens[end:]
		}
		out = append(out, t)
	}
	return out
}

// includePack stands in for pshpack1.h, poppack.h and their like, which only set the packing.
func (p *preprocessor) includePack(at token, name string) bool {
	if name == "poppack" {
		p.popPack("")
		return true
	}
	at.text, _ = strings.CutPrefix(name, "pshpack")
	if at.text == name || at.text == "" {
		return false
	}
	p.pragmaPack(at, []token{{text: "push"}, at})
	return true
}

// Doubts are tokens with these prefixes, which no other has.
const localDoubt, packingDoubt = "#?", "#!"

// doubt leaves a token that fails the struct or the enum which it stands in, or with packing
// every struct after it.
func (p *preprocessor) doubt(at token, message string, packing bool) {
	if at.text = localDoubt + message; packing {
		at.text = packingDoubt + message
	}
	p.out = append(p.out, at)
}

// doubt returns nil unless the token is one.
func (t token) doubt() error {
	if strings.HasPrefix(t.text, localDoubt) || strings.HasPrefix(t.text, packingDoubt) {
		return t.errorf("%s", t.text[len(localDoubt):])
	}
	return nil
}
