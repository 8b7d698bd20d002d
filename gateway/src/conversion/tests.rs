use serde_json::json;

use super::*;

/// What becomes of `value` in a field with this schema.
fn field(schema: &Value, value: &Value) -> Value {
    let root = json!({
        "type": "object",
        "properties": { "a": schema },
        "$defs": {
            "count": { "type": "integer" },
            "tree": { "type": "object", "properties": {
                "n": { "$ref": "#/$defs/count" }, "left": { "$ref": "#/$defs/tree" },
            } },
            "loop": { "allOf": vec![json!({ "$ref": "#/$defs/loop" }); 20] },
        },
    });
    let mut input = json!({ "a": value });
    convert(&mut input, &root);
    input["a"].take()
}

fn of(name: &str) -> Value {
    json!({ "type": name })
}

#[test]
fn a_string_that_is_a_value_of_the_type_becomes_that_value() {
    let numbers = json!({ "type": "array", "items": of("number") });
    let tagged = |tag, name| json!({ "properties": { "kind": { "const": tag }, "v": of(name) } });
    for (schema, sent, expected) in [
        (of("integer"), json!("2"), json!(2)),
        (of("integer"), json!("18446744073709551615"), json!(u64::MAX)),
        (of("number"), json!("-0.10"), json!(-0.1)),
        (of("number"), json!("1e3"), json!(1000.0)),
        (of("boolean"), json!("false"), json!(false)),
        (json!({ "type": ["integer", "null"] }), json!("null"), json!(null)),
        (json!({ "enum": [1, 2] }), json!("2"), json!(2)),
        (json!({ "anyOf": [{ "$ref": "#/$defs/count" }, of("null")] }), json!("2"), json!(2)),
        (
            json!({ "allOf": [{ "type": ["string", "integer"] }, of("number")] }),
            json!("2"),
            json!(2),
        ),
        (numbers.clone(), json!(" [1, \"2\"]\n"), json!([1, 2])),
        (json!({ "anyOf": [numbers, of("string")] }), json!(["2"]), json!([2])),
        (
            json!({ "prefixItems": [of("string")], "items": of("integer") }),
            json!(["1", "2"]),
            json!(["1", 2]),
        ),
        (json!({ "items": [of("integer")] }), json!(["1", "2"]), json!([1, "2"])),
        (
            json!({ "additionalProperties": of("boolean") }),
            json!({ "x": "true" }),
            json!({ "x": true }),
        ),
        (
            of("object"),
            json!(r#"{"x": "\"9007199254740993.5\\"}"#),
            json!({ "x": "\"9007199254740993.5\\" }),
        ),
        (
            json!({ "$ref": "#/$defs/tree" }),
            json!({ "left": r#"{"n": "1", "other": "2"}"# }),
            json!({ "left": { "n": 1, "other": "2" } }),
        ),
        (
            json!({ "oneOf": [tagged("text", "string"), tagged("count", "integer")] }),
            json!({ "kind": "count", "v": "2" }),
            json!({ "kind": "count", "v": 2 }),
        ),
    ] {
        assert_eq!(field(&schema, &sent), expected, "{schema}");
    }
}

#[test]
fn any_other_string_stays() {
    let too_deep = "[".repeat(100) + &"]".repeat(100);
    let too_many = format!("[{}0]", "0,".repeat(JSON_VALUES));
    for (schema, texts) in [
        (
            of("integer"),
            &["2.5", " 2", "02", "+2", "2 apples", "0x10", "", "true", "null", "\"2\""][..],
        ),
        (of("integer"), &["18446744073709551617", "-9223372036854775809", "9007199254740993.0"]),
        (of("number"), &["0.1000000000000000000001", "1e-999", "1e999", "NaN"]),
        (of("boolean"), &["True", "1", "yes"]),
        (of("array"), &["{}", "[1", "1", "[18446744073709551617]", &too_deep, &too_many]),
        (of("string"), &["2", "[]"]),
        (json!({ "type": ["integer", "string"] }), &["2"]),
        (json!({ "oneOf": [{ "$ref": "#/$defs/count" }, { "enum": ["auto"] }] }), &["2"]),
        (json!({ "anyOf": [of("integer"), { "$ref": "elsewhere.json" }] }), &["2"]),
        (json!({ "$ref": "#/$defs/loop" }), &["2"]),
        (json!({}), &["2"]),
        (json!(true), &["2"]),
    ] {
        for text in texts {
            assert!(field(&schema, &json!(text)) == *text, "{text:.40} in {schema}");
        }
    }
}
