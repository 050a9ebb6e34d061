package itanium

import "strings"

func (d *Demangler) printExpression(n *node, s scopeID) {
	switch n.kind {
	case kindLiteral:
		d.printLiteral(n, s)
	case kindDecltype:
		d.write("decltype ")
		d.printBracketed(n.a, s)
	case kindArgument:
		d.write("{parm#")
		d.writeInt(n.number)
		d.writeByte('}')
	case kindUnary:
		d.printUnary(n, s)
	case kindBinary:
		d.printBinary(n, s)
	case kindCast:
		d.printBracketed(n.a, s)
		d.printOperand(n.b, s)
	case kindNamedCast:
		d.write(n.text)
		d.writeByte('<')
		d.print(n.a, s)
		d.writeByte('>')
		d.printBracketed(n.b, s)
	case kindSizeofType:
		d.write("sizeof ")
		d.printBracketed(n.a, s)
	case kindPackSize:
		pack := d.findPack(n.a, s)
		if pack == none {
			d.decline()
		}
		d.writeInt(d.nodes[pack].list.count)
	case kindCall:
		if callee, _ := d.resolve(n.a, s); d.nodes[callee].kind == kindEncoding {
			d.decline()
		}
		d.printOperand(n.a, s)
		d.printBracketed(n.b, s)
	case kindConditional:
		operands := d.members(n.list)
		d.printOperand(operands[0], s)
		d.writeByte('?')
		d.printOperand(operands[1], s)
		d.write(" : ")
		d.printOperand(operands[2], s)
	case kindBraced:
		if typ, _ := d.resolve(n.a, s); d.nodes[typ].kind == kindArray { // it may be a string
			d.decline()
		}
		d.print(n.a, s)
		d.writeByte('{')
		d.printList(n.list, s)
		d.writeByte('}')
	}
}

func (d *Demangler) printBracketed(id nodeID, s scopeID) {
	d.writeByte('(')
	d.print(id, s)
	d.writeByte(')')
}

// printOperand brackets all but the simplest expressions.
func (d *Demangler) printOperand(id nodeID, s scopeID) {
	resolved, _ := d.resolve(id, s)
	switch d.nodes[resolved].kind {
	case kindName, kindQualified, kindArgument, kindBraced:
		d.print(id, s)
	default:
		d.printBracketed(id, s)
	}
}

func (d *Demangler) printUnary(n *node, s scopeID) {
	d.write(n.text)
	operand, _ := d.resolve(n.a, s)
	// The address of a function goes without its signature, unless that has qualifiers.
	if f := &d.nodes[operand]; n.text == "&" && f.kind == kindEncoding && d.nodes[f.b].qualifiers == 0 {
		d.printOperand(f.a, scopeID(f.number))
		return
	}
	d.printOperand(n.a, s)
}

func (d *Demangler) printBinary(n *node, s scopeID) {
	closesTemplate := n.text == ">" || n.text == ">>"
	if closesTemplate {
		d.writeByte('(')
	}
	d.printOperand(n.a, s)
	if n.text == "[]" {
		d.writeByte('[')
		d.print(n.b, s)
		d.writeByte(']')
		return
	}
	d.write(n.text)
	d.printOperand(n.b, s)
	if closesTemplate {
		d.writeByte(')')
	}
}

func (d *Demangler) printLiteral(n *node, s scopeID) {
	builtin := ""
	if typ, _ := d.resolve(n.a, s); d.nodes[typ].kind == kindBuiltin {
		builtin = d.nodes[typ].text
	}
	suffix, isInteger := integerSuffix(builtin)
	switch {
	case builtin == "bool" && n.text == "0":
		d.write("false")
	case builtin == "bool" && n.text == "1":
		d.write("true")
	case builtin == nullptrType && (n.text == "" || n.text == "0"):
		d.write(builtin)
	case strings.HasSuffix(builtin, "double"), strings.Contains(builtin, "float"), builtin == nullptrType:
		d.decline()
	default:
		if !isInteger {
			d.printBracketed(n.a, s)
		}
		digits, negative := strings.CutPrefix(n.text, "n")
		if negative {
			d.writeByte('-')
		}
		d.write(digits)
		d.write(suffix)
	}
}

func integerSuffix(builtin string) (suffix string, ok bool) {
	switch builtin {
	case "int":
		return "", true
	case "unsigned int":
		return "u", true
	case "long":
		return "l", true
	case "unsigned long":
		return "ul", true
	case "long long":
		return "ll", true
	case "unsigned long long":
		return "ull", true
	}
	return "", false
}
