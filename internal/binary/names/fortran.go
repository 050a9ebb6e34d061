package names

import "strings"

const gfortranSeparator = "_MOD_"

// fortran reads the names that gfortran and flang give to procedures and module
// variables. Both fold source names to lower case, so capitals are structure.
func fortran(link string) (string, bool) {
	if rest, ok := strings.CutPrefix(link, "_Q"); ok {
		return flang(rest)
	}
	if rest, ok := strings.CutPrefix(link, "__"); ok {
		return gfortran(strings.TrimPrefix(rest, "_")) // Mach-O has a third underscore
	}
	return "", false
}

// gfortran reads "module_MOD_name" and "module.submodule_MOD_name".
func gfortran(s string) (string, bool) {
	module, name, ok := strings.Cut(s, gfortranSeparator)
	if !ok || module == "" || name == "" || !isLower(module[0]) || strings.ToLower(module) != module {
		return "", false
	}
	return strings.ReplaceAll(module, ".", "::") + "::" + name, true
}

// flang reads a run of scopes, each a capital and a name: M module, S submodule,
// F host procedure (nameless for the main program), then P procedure or E variable.
func flang(s string) (string, bool) {
	var parts []string
	for s != "" {
		end := 1
		for end < len(s) && !isUpper(s[end]) {
			end++
		}
		tag, name := s[0], s[1:end]
		s = s[end:]
		switch {
		case tag == 'F' && name == "":
		case name == "":
			return "", false
		case tag == 'M', tag == 'S', tag == 'F':
			parts = append(parts, name)
		case (tag == 'P' || tag == 'E') && s == "":
			return strings.Join(append(parts, name), "::"), true
		default:
			return "", false
		}
	}
	return "", false
}
