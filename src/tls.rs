//! Whose certificates an HTTPS server may show.

use std::io::ErrorKind;

use ureq::tls::{Certificate, RootCerts, TlsConfig};

/// The system's authorities, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`, and the public ones. Reading them takes
/// milliseconds, which a plain address is spared.
pub fn config_for(url: &str) -> TlsConfig {
    if !url.get(..6).is_some_and(|scheme| scheme.eq_ignore_ascii_case("https:")) {
        return TlsConfig::default();
    }
    let own = rustls_native_certs::load_native_certs().certs;
    let all =
        own.iter().chain(webpki_root_certs::TLS_SERVER_ROOT_CERTS).map(|der| Certificate::from_der(der).to_owned());
    TlsConfig::builder().root_certs(RootCerts::from(all)).build()
}

/// Whether a request failed because the server's certificate would not do.
pub fn is_distrust(error: &ureq::Error) -> bool {
    let is_of_certificate = |error: &rustls::Error| matches!(error, rustls::Error::InvalidCertificate(_));
    match error {
        ureq::Error::Rustls(error) => is_of_certificate(error),
        ureq::Error::Io(error) if error.kind() == ErrorKind::InvalidData => {
            error.get_ref().and_then(|cause| cause.downcast_ref()).is_some_and(is_of_certificate)
        }
        _ => false,
    }
}
