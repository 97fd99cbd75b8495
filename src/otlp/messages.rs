//! OTLP's messages for traces, with only the fields that are read, in protobuf and in protobuf's JSON.

use std::str::FromStr;

use prost::{Message, Oneof};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// In protobuf's JSON, a field that is `null` is as one that is absent.
macro_rules! message {
    ($item:item) => {
        #[serde_with::apply(
                                                                    Vec => #[serde(deserialize_with = "or_default")],
                                                                    String => #[serde(deserialize_with = "or_default")],
                                                                    u64 => #[serde(deserialize_with = "number")],
                                                                    i32 => #[serde(deserialize_with = "number")],
                                                                    Id => #[serde(deserialize_with = "hexadecimal")],
                                                                )]
        #[derive(Clone, PartialEq, Message, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        $item
    };
}

type Id = Vec<u8>;

#[apply(message)]
pub struct ExportRequest {
    #[prost(message, repeated, tag = "1")]
    pub resource_spans: Vec<ResourceSpans>,
}

#[apply(message)]
pub struct ResourceSpans {
    #[prost(message, optional, tag = "1")]
    pub resource: Option<Resource>,
    #[prost(message, repeated, tag = "2")]
    pub scope_spans: Vec<ScopeSpans>,
}

#[apply(message)]
pub struct Resource {
    #[prost(message, repeated, tag = "1")]
    pub attributes: Vec<KeyValue>,
}

#[apply(message)]
pub struct ScopeSpans {
    #[prost(message, repeated, tag = "2")]
    pub spans: Vec<OtlpSpan>,
}

#[apply(message)]
pub struct OtlpSpan {
    #[prost(bytes = "vec", tag = "1")]
    pub trace_id: Id,
    #[prost(bytes = "vec", tag = "2")]
    pub span_id: Id,
    #[prost(bytes = "vec", tag = "4")]
    pub parent_span_id: Id,
    #[prost(string, tag = "5")]
    pub name: String,
    #[prost(fixed64, tag = "7")]
    pub start_time_unix_nano: u64,
    #[prost(fixed64, tag = "8")]
    pub end_time_unix_nano: u64,
    #[prost(message, repeated, tag = "9")]
    pub attributes: Vec<KeyValue>,
    #[prost(message, repeated, tag = "11")]
    pub events: Vec<SpanEvent>,
    #[prost(message, optional, tag = "15")]
    pub status: Option<SpanStatus>,
}

#[apply(message)]
pub struct SpanEvent {
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, repeated, tag = "3")]
    pub attributes: Vec<KeyValue>,
}

#[apply(message)]
pub struct SpanStatus {
    #[prost(string, tag = "2")]
    pub message: String,
    #[prost(int32, tag = "3")]
    code: i32,
}

impl SpanStatus {
    pub fn is_error(&self) -> bool {
        self.code == 2
    }
}

#[apply(message)]
pub struct KeyValue {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(message, optional, tag = "2")]
    pub value: Option<AnyValue>,
}

#[derive(Clone, PartialEq, Message, Deserialize)]
#[serde(from = "AnyValueInJson")]
pub struct AnyValue {
    #[prost(oneof = "Value", tags = "1, 2, 3, 4, 5, 6, 7")]
    pub value: Option<Value>,
}

#[derive(Clone, PartialEq, Oneof)]
pub enum Value {
    #[prost(string, tag = "1")]
    Text(String),
    #[prost(bool, tag = "2")]
    Flag(bool),
    #[prost(int64, tag = "3")]
    Integer(i64),
    #[prost(double, tag = "4")]
    Double(f64),
    #[prost(message, tag = "5")]
    Array(ArrayValue),
    #[prost(message, tag = "6")]
    Map(KeyValueList),
    #[prost(bytes = "vec", tag = "7")]
    Bytes(Vec<u8>),
}

#[apply(message)]
pub struct ArrayValue {
    #[prost(message, repeated, tag = "1")]
    pub values: Vec<AnyValue>,
}

#[apply(message)]
pub struct KeyValueList {
    #[prost(message, repeated, tag = "1")]
    pub values: Vec<KeyValue>,
}

#[derive(Message)]
pub struct ExportResponse {
    #[prost(message, optional, tag = "1")]
    pub partial_success: Option<PartialSuccess>,
}

#[derive(Clone, Message)]
pub struct PartialSuccess {
    #[prost(int64, tag = "1")]
    pub rejected_spans: i64,
    #[prost(string, tag = "2")]
    pub error_message: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AnyValueInJson {
    string_value: Option<String>,
    bool_value: Option<bool>,
    #[serde(deserialize_with = "optional_number")]
    int_value: Option<i64>,
    #[serde(deserialize_with = "optional_number")]
    double_value: Option<f64>,
    array_value: Option<ArrayValue>,
    kvlist_value: Option<KeyValueList>,
    /// It stays in Base64, as bytes are only ever compared.
    bytes_value: Option<String>,
}

impl From<AnyValueInJson> for AnyValue {
    fn from(json: AnyValueInJson) -> Self {
        let choices = [
            json.string_value.map(Value::Text),
            json.bool_value.map(Value::Flag),
            json.int_value.map(Value::Integer),
            json.double_value.map(Value::Double),
            json.array_value.map(Value::Array),
            json.kvlist_value.map(Value::Map),
            json.bytes_value.map(|text| Value::Bytes(text.into())),
        ];
        Self { value: choices.into_iter().flatten().next() }
    }
}

fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(json: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(json)?.unwrap_or_default())
}

/// Any number may be in quotes, as one of 64 bits and `NaN` should be.
fn optional_number<'de, D: Deserializer<'de>, T: FromStr>(json: D) -> Result<Option<T>, D::Error> {
    let written = Option::<&serde_json::value::RawValue>::deserialize(json)?;
    written.map(|raw| raw.get().trim_matches('"').parse().map_err(|_| D::Error::custom("not a number"))).transpose()
}

fn number<'de, D: Deserializer<'de>, T: FromStr + Default>(json: D) -> Result<T, D::Error> {
    Ok(optional_number(json)?.unwrap_or_default())
}

fn hexadecimal<'de, D: Deserializer<'de>>(json: D) -> Result<Id, D::Error> {
    hex::decode(or_default::<D, String>(json)?).map_err(D::Error::custom)
}
