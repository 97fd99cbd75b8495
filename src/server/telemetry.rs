//! Exports STOPs and alerts as OpenTelemetry log records, to where the standard `OTEL_*` variables say.
//!
//! The SDK's own thread sends them in batches and retries, so no request waits on a receiver.

use std::time::{Duration, SystemTime};

use axum::http::HeaderMap;
use opentelemetry::logs::{AnyValue, LogRecord, Logger, LoggerProvider, Severity};
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{SpanContext, SpanId, TraceContextExt, TraceId};
use opentelemetry_http::{Bytes, HeaderExtractor, HttpClient, HttpError, Request, Response};
use opentelemetry_otlp::{Protocol, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::logs::{LogBatch, LogExporter, SdkLogger, SdkLoggerProvider};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use prometheus_client::metrics::counter::Counter;

use crate::config::environment::variable;
use crate::config::is_loopback;
use crate::engine::alert_kind::AlertKind;
use crate::engine::session::verdict::Alert;

const SERVICE: &str = "de-monitor";
const TIME_TO_DRAIN: Duration = Duration::from_secs(2);

pub struct Telemetry {
    provider: SdkLoggerProvider,
    logger: SdkLogger,
}

/// The one for logs, else the general one.
fn setting(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_LOGS_{name}")).or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

impl Telemetry {
    /// `None` unless an endpoint is set.
    pub fn from_environment(dropped: Counter) -> Option<Self> {
        let is_set_to = |name, value: &str| variable(name).is_some_and(|set| set.eq_ignore_ascii_case(value));
        let is_off = is_set_to("OTEL_SDK_DISABLED", "true") || is_set_to("OTEL_LOGS_EXPORTER", "none");
        let endpoint = setting("ENDPOINT").filter(|_| !is_off)?;
        let exporter =
            exporter(&endpoint).inspect_err(|cause| tracing::error!("nothing is exported over OTLP: {cause}")).ok()?;
        let mut resource = Resource::builder();
        let names_service = variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|pairs| pairs.contains("service.name="));
        if variable("OTEL_SERVICE_NAME").is_none() && !names_service {
            resource = resource.with_service_name(SERVICE);
        }
        let provider = SdkLoggerProvider::builder()
            .with_resource(resource.build())
            .with_batch_exporter(Accounted { exporter, dropped })
            .build();
        Some(Self { logger: provider.logger(SERVICE), provider })
    }

    pub fn span_in(&self, headers: &HeaderMap) -> Option<SpanContext> {
        let context =
            headers.get("traceparent").map(|_| TraceContextPropagator::new().extract(&HeaderExtractor(headers)))?;
        Some(context.span().span_context().clone()).filter(SpanContext::is_valid)
    }

    pub fn export(&self, alert: &Alert, span: Option<&SpanContext>) {
        let mut record = self.logger.create_log_record();
        record.set_event_name(if alert.kind == AlertKind::Stop { "de_monitor.stop" } else { "de_monitor.alert" });
        record.set_timestamp(SystemTime::now());
        record.set_severity_number(Severity::Warn);
        record.set_severity_text("WARN");
        record.set_body(alert.text.clone().into());
        record.add_attributes(attributes(alert));
        // A session that is known by its spans has its latest trace as a label.
        let labelled = alert.labels.get("trace").and_then(|id| TraceId::from_hex(id).ok().filter(|_| id.len() == 32));
        match (span, labelled) {
            (Some(span), _) => record.set_trace_context(span.trace_id(), span.span_id(), Some(span.trace_flags())),
            (None, Some(trace)) => record.set_trace_context(trace, SpanId::INVALID, None),
            (None, None) => {}
        }
        self.logger.emit(record);
    }

    pub fn drain(&self) {
        _ = self.provider.shutdown_with_timeout(TIME_TO_DRAIN);
    }
}

fn attributes(alert: &Alert) -> Vec<(String, AnyValue)> {
    let texts = [
        ("de_monitor.kind", Some(alert.kind.name())),
        ("de_monitor.signal", alert.signal.as_deref()),
        ("de_monitor.host", alert.host.as_deref()),
        ("de_monitor.cwd", alert.cwd.as_deref()),
        ("gen_ai.conversation.id", Some(&alert.session)),
        ("gen_ai.agent.id", alert.agent.as_deref()),
        ("user.name", alert.user.as_deref()),
        ("vcs.repository.name", alert.repo.as_deref()),
    ];
    let texts = texts.into_iter().filter_map(|(name, text)| Some((name.into(), text?.to_string().into())));
    let labels = alert.labels.iter().map(|(key, value)| (format!("de_monitor.label.{key}"), value.clone().into()));
    texts.chain(labels).chain([("de_monitor.health".into(), alert.health.into())]).collect()
}

fn exporter(endpoint: &str) -> Result<opentelemetry_otlp::LogExporter, String> {
    let protocol = match setting("PROTOCOL").as_deref() {
        None | Some("http/protobuf") => Protocol::HttpBinary,
        Some("http/json") => Protocol::HttpJson,
        Some(_) => return Err("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or http/json".into()),
    };
    let timeout = setting("TIMEOUT").and_then(|ms| ms.parse().ok()).filter(|ms| *ms > 0).unwrap_or(10_000);
    let agent = ureq::Agent::config_builder()
        .proxy(ureq::Proxy::try_from_env().filter(|_| !is_loopback(endpoint)))
        .tls_config(crate::tls::config_for(endpoint))
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_global(Some(Duration::from_millis(timeout)));
    let builder = opentelemetry_otlp::LogExporter::builder().with_http().with_protocol(protocol);
    builder.with_http_client(Ureq(agent.build().into())).build().map_err(|error| error.to_string())
}

/// It blocks, which the exporter's own thread may.
#[derive(Debug)]
struct Ureq(ureq::Agent);

#[async_trait::async_trait]
impl HttpClient for Ureq {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let (head, mut body) = self.0.run(request.map(Vec::from))?.into_parts();
        Ok(Response::from_parts(head, body.read_to_vec()?.into()))
    }
}

/// Logs and counts what the receiver did not take.
#[derive(Debug)]
struct Accounted {
    exporter: opentelemetry_otlp::LogExporter,
    dropped: Counter,
}

impl LogExporter for Accounted {
    async fn export(&self, batch: LogBatch<'_>) -> OTelSdkResult {
        let count = batch.iter().count();
        self.exporter.export(batch).await.inspect_err(|error| {
            self.dropped.inc_by(count as u64);
            tracing::warn!("the OTLP receiver did not take {count} of the STOPs and alerts: {error}");
        })
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }
}
