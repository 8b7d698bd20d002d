//! Shows a notification on the owner's desktop, by starting `osascript` or `notify-send`.

#![expect(clippy::disallowed_methods, reason = "it starts the notifier")]

use std::{io, process::Stdio, time::Duration};

use tokio::{process::Command, time::timeout};

const TITLE: &str = "Plexus";
const TIMEOUT: Duration = Duration::from_secs(10);
/// The text reaches it only as an argument.
const SCRIPT: &str =
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";

#[derive(Clone, Copy)]
enum Desktop {
    Mac,
    Freedesktop,
}

impl Desktop {
    const HERE: Self = if cfg!(target_os = "macos") { Self::Mac } else { Self::Freedesktop };

    fn command(self, text: &str) -> Command {
        let (program, options, text): (_, &[&str], _) = match self {
            Self::Mac => ("osascript", &["-e", SCRIPT], text.to_owned()),
            Self::Freedesktop => ("notify-send", &["--app-name=Plexus"], escaped(text)),
        };
        let mut command = Command::new(program);
        command.args(options).args(["--", TITLE, &text]);
        command
    }

    /// Neither desktop says whether it showed a notification.
    fn if_unseen(self) -> &'static str {
        match self {
            Self::Mac => {
                "macOS drops them until Script Editor may notify. Open Script Editor, run `display \
                 notification \"Hello\"` there, and allow it under System Settings > Notifications."
            }
            Self::Freedesktop => "look at Do Not Disturb and your desktop's notification settings.",
        }
    }
}

pub fn if_unseen() -> &'static str {
    Desktop::HERE.if_unseen()
}

/// `notify-send` expands backslashes, and then the desktop reads markup.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

pub async fn show(text: &str) -> io::Result<()> {
    let mut command = Desktop::HERE.command(text);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
    let cause = match timeout(TIMEOUT, command.status()).await {
        Ok(Ok(status)) if status.success() => return Ok(()),
        Ok(Ok(status)) => status.to_string(),
        Ok(Err(cause)) => cause.to_string(),
        Err(_) => "it did not finish".to_owned(),
    };
    Err(io::Error::other(format!("{}: {cause}", command.as_std().get_program().display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = r#"-e "<b>&\074"#;

    fn words(desktop: Desktop) -> Vec<String> {
        let command = desktop.command(TEXT).into_std();
        let words = [command.get_program()].into_iter().chain(command.get_args());
        words.map(|word| word.display().to_string()).collect()
    }

    #[test]
    fn a_notifications_text_is_never_script_option_or_markup() {
        assert_eq!(words(Desktop::Mac), ["osascript", "-e", SCRIPT, "--", "Plexus", TEXT]);
        let plain = r#"-e "&lt;b&gt;&amp;\\074"#;
        let expected = ["notify-send", "--app-name=Plexus", "--", "Plexus", plain];
        assert_eq!(words(Desktop::Freedesktop), expected);
    }

    #[test]
    fn on_a_mac_the_cure_is_script_editors_permission() {
        let cure = Desktop::Mac.if_unseen();
        assert!(cure.contains("Open Script Editor") && cure.contains("> Notifications"), "{cure}");
    }
}
