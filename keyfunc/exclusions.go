package keyfunc

import "strings"

// exclusions is what ContentExcept leaves out. The zero value leaves out nothing.
type exclusions struct {
	names map[string]bool // parameters, fields and parts
	paths pathTree        // JSON members
}

// A pathTree maps a member's name to what is left out below it. A nil subtree
// leaves out the member itself.
type pathTree map[string]pathTree

func newExclusions(names []string) exclusions {
	if len(names) == 0 {
		return exclusions{}
	}
	e := exclusions{map[string]bool{}, pathTree{}}
	for _, name := range names {
		if name == "" {
			panic("keyfunc: a name given to ContentExcept must not be empty")
		}
		e.names[name] = true
		e.paths.add(name)
	}
	return e
}

func (t pathTree) add(path string) {
	name, rest, nested := strings.Cut(path, ".")
	if !nested {
		t[name] = nil
		return
	}
	if _, known := t[name]; !known {
		t[name] = pathTree{}
	}
	if below := t[name]; below != nil {
		below.add(rest)
	}
}
