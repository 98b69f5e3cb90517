//! Translates the inline PTX of a CUDA source into C++ expressions over `ptx.hpp`.

/// Replaces each `asm(..)` in `source`. Panics on an instruction that has no translation.
pub fn translate_assembly(source: &str) -> String {
    let (mut translated, mut rest) = (String::new(), source);
    while let Some((start, parenthesis)) = find_assembly(rest) {
        let inside = &rest[parenthesis + 1..];
        let length = split_top_level(inside, &[])[0].len();
        translated += &rest[..start];
        translated += &translate_statement(&inside[..length]);
        rest = &inside[length + 1..];
    }
    translated + rest
}

/// Returns the offsets of the first `asm` keyword in `source` and of its opening parenthesis.
fn find_assembly(source: &str) -> Option<(usize, usize)> {
    source.match_indices("asm").find_map(|(start, keyword)| {
        let is_word = !source[..start].ends_with(|c: char| c.is_alphanumeric() || c == '_');
        let rest = source[start + keyword.len()..].trim_start();
        let rest = rest.strip_prefix("volatile").unwrap_or(rest).trim_start();
        (is_word && rest.starts_with('(')).then_some((start, source.len() - rest.len()))
    })
}

/// Splits `text` at the `separators` outside strings and parentheses. It stops at an unmatched `)`.
fn split_top_level<'a>(text: &'a str, separators: &[char]) -> Vec<&'a str> {
    let (mut parts, mut start, mut depth, mut is_in_string) = (Vec::new(), 0, 0, false);
    let mut end = text.len();
    for (offset, character) in text.char_indices() {
        match character {
            '"' => is_in_string = !is_in_string,
            _ if is_in_string => {}
            '(' => depth += 1,
            ')' if depth == 0 => {
                end = offset;
                break;
            }
            ')' => depth -= 1,
            _ if depth == 0 && separators.contains(&character) => {
                parts.push(&text[start..offset]);
                start = offset + 1;
            }
            _ => {}
        }
    }
    parts.push(&text[start..end]);
    parts
}

/// Translates `"template" : outputs : inputs : clobbers`.
fn translate_statement(statement: &str) -> String {
    let parts = split_top_level(statement, &[':', ',']);
    let expressions: Vec<_> =
        parts[1..].iter().filter_map(|part| Some(part[part.find('(')?..].trim())).collect();
    let instruction = parts[0].trim().trim_matches('"').trim_end_matches(';');
    let (opcode, operands) = instruction.split_once(' ').unwrap_or((instruction, ""));
    // The prelude's conversion macro concatenates the types, so they come from the C++ operands.
    if opcode == "cvt.rzi.\"" {
        return format!("::emulator::convert_to_integer({})", expressions.join(", "));
    }
    let substitute = |operand| {
        let index = str::strip_prefix(operand, '%').and_then(|digits| digits.parse::<usize>().ok());
        index.map_or(operand, |index| expressions[index])
    };
    let operands = operands.split([' ', ',', '[', ']', '{', '}']).filter(|text| !text.is_empty());
    let operands: Vec<_> = operands.map(substitute).collect();
    translate_instruction(opcode, &operands)
        .filter(|_| !instruction.contains([';', '+']))
        .unwrap_or_else(|| panic!("unknown PTX instruction `{instruction}`; add it to {}", file!()))
}

fn translate_instruction(opcode: &str, operands: &[&str]) -> Option<String> {
    Some(match (opcode, operands) {
        // Fibers are sequentially consistent, and there is no cache.
        ("" | "fence.acq_rel.cta" | "fence.acq_rel.gpu" | "fence.acq_rel.sys", [])
        | ("prefetch.global.L2" | "cp.async.bulk.prefetch.L2.global", _) => "void()".into(),
        ("exit", []) => "::emulator::request(::emulator::EXIT)".into(),
        ("mov.u32", [result, "%%nsmid"]) => format!("{result} = 1"),
        ("mov.u32", [result, "%%nwarpid"]) => format!("{result} = 64"),
        ("mov.u32", [result, "%%dynamic_smem_size"]) => {
            format!("{result} = ::emulator::context.dynamic_shared.size")
        }
        ("add.u16", [result, a, b]) => format!("{result} = unsigned{a} + unsigned{b}"),
        ("mul.lo.u16", [result, a, b]) => format!("{result} = unsigned{a} * unsigned{b}"),
        ("cvt.rn.f16.f32", [result, x]) => {
            format!("{result} = ::emulator::cast_bits<::u16>(_Float16{x})")
        }
        ("cvt.f32.f16", [result, x]) => format!("{result} = ::emulator::cast_bits<_Float16>{x}"),
        ("cp.async.cg.shared.global" | "cp.async.ca.shared.global", [target, source, size]) => {
            format!("::emulator::request(::emulator::COPY_ASYNC, {target}, ::u64{source}, {size})")
        }
        ("cp.async.commit_group", []) => "::emulator::request(::emulator::COMMIT_COPIES)".into(),
        ("cp.async.wait_group", [count]) => {
            format!("::emulator::request(::emulator::WAIT_COPIES, {count})")
        }
        _ => return translate_access(opcode, operands),
    })
}

/// Translates `ld`, `st`, `atom` and `red`.
fn translate_access(opcode: &str, operands: &[&str]) -> Option<String> {
    const ORDERS_AND_SCOPES: [&str; 7] =
        ["relaxed", "acquire", "release", "acq_rel", "cta", "gpu", "sys"];
    let mut parts: Vec<_> =
        opcode.split('.').filter(|part| !ORDERS_AND_SCOPES.contains(part)).collect();
    let space = match parts.extract_if(.., |part| matches!(*part, "global" | "shared")).next() {
        Some("global") => "::emulator::ACCESS_GLOBAL",
        Some(_) => "::emulator::ACCESS_SHARED",
        None => "::emulator::ACCESS_GENERIC",
    };
    let ty = match parts.pop()?.split_at_checked(1)? {
        ("b" | "u", bits) => format!("::u{bits}"),
        ("s", bits) if !parts.contains(&"add") => format!("::i{bits}"),
        // A signed sum wraps.
        ("s", bits) => format!("::u{bits}"),
        ("f", bits @ ("32" | "64")) => format!("::f{bits}"),
        _ => return None,
    };
    Some(match (&parts[..], operands) {
        (["ld"], [result, address]) => {
            format!("{result} = ::emulator::access<{ty}>({space}, ::u64{address})")
        }
        (["st"], [address, value]) => {
            format!("::emulator::access<{ty}>({space}, ::u64{address}) = {value}")
        }
        (["red", "add", "v2" | "v4"], [address, values @ ..]) if ty == "::f32" => {
            format!("::emulator::add_vector({space}, ::u64{address}, {})", values.join(", "))
        }
        (["atom", operation], [result, address, a, rest @ ..]) => {
            let (new_value, b) = (translate_atomic(operation)?, rest.first().unwrap_or(&"0"));
            format!(
                "{result} = ::emulator::update_atomically<{ty}>({space}, ::u64{address}, \
                 []({ty} old, {ty} a, {ty} b) {{ return {new_value}; }}, {a}, {b})"
            )
        }
        _ => return None,
    })
}

/// Returns the value that `atom.operation` stores, in terms of `old` and the operands `a` and `b`.
fn translate_atomic(operation: &str) -> Option<&'static str> {
    Some(match operation {
        "exch" => "a",
        "cas" => "old == a ? b : old",
        "add" => "old + a",
        "min" => "a < old ? a : old",
        "max" => "a > old ? a : old",
        "and" => "old & a",
        "or" => "old | a",
        "xor" => "old ^ a",
        _ => return None,
    })
}
