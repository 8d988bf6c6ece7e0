//! What the command adds to the libraries' messages, which know nothing of flags.

use baton_files::Error as FileError;
use baton_render::{Error as RenderError, Warning};

/// An error and its causes, each with what a user of the command can do about it.
pub(super) fn message(error: &anyhow::Error) -> String {
    let advised = |cause: &(dyn std::error::Error + 'static)| {
        let advice = (cause.downcast_ref().map(for_file)).or(cause.downcast_ref().map(for_render));
        format!("{cause}{}", advice.unwrap_or_default())
    };
    error.chain().map(advised).collect::<Vec<_>>().join(": ")
}

/// The same for a render's warning.
pub(super) fn warning(warning: &Warning) -> String {
    let advice = match warning {
        Warning::TailCut(_) => ": --tail DURATION sets its length",
        Warning::Clipped(_) => ": lower the level, add a limiter or use --format f32",
        Warning::RangeLost { .. } => ": compress or limit less, or ask for less loudness",
        Warning::CodecLevels { .. } => ": raise --bitrate, or lower --normalize",
        Warning::OutOfStep => ": to change the whole mix, pipe it into a second render",
        Warning::Channels(_) => ": --channels comes before it, so end it with `matrix`",
        _ => "",
    };
    format!("{warning}{advice}")
}

/// A live run's failure as the command's, with its advice and its exit status.
#[cfg(feature = "live")]
pub(super) fn for_live(error: baton_live::Error) -> anyhow::Error {
    use anyhow::anyhow;
    use baton_live::Error::*;

    use super::exit::UsageError;
    match error {
        File(error) => error.into(),
        Rack(error) => UsageError::new(error).into(),
        LatencyTooLong => UsageError::new(format!("{error}: lower --latency")).into(),
        TooFewOutputs { device: None, .. } => anyhow!("{error}, or add to --output-channels"),
        MissingSpeakers { .. } => anyhow!("{error}, or place them with --output-channels"),
        Loop { .. } => anyhow!("{error}: name another --input or --output"),
        NoSharedClock { .. } => anyhow!("{error}: leave out --clock shared"),
        NoAnswer => anyhow!("{error}; `baton devices` shows which, and --host picks another"),
        NameTaken(_) => anyhow!("{error}: give another --name"),
        StartPastEnd { .. } => anyhow!("{error}: give an earlier --start"),
        error => error.into(),
    }
}

fn for_render(error: &RenderError) -> String {
    match error {
        RenderError::Audio(error) => for_file(error),
        RenderError::Thread(_) => ": try --jobs 1".into(),
        RenderError::Loudness { .. } => ". Lower --normalize or raise --true-peak".into(),
        RenderError::Channels { .. } => ": --channels 2 mixes them all to stereo".into(),
        RenderError::AllSilent => ": if it is only quiet, give a lower --silence".into(),
        RenderError::OutOfSync(_) => {
            ": edit the video first, or write the sound alone, as with --type wav".into()
        }
        RenderError::Undithered(_) => ": add --format s16".into(),
        RenderError::OutputIsInput { .. } | RenderError::OutputIsNoFile { .. } => {
            ": choose another --out-dir".into()
        }
        _ => String::new(),
    }
}

fn for_file(error: &FileError) -> String {
    match error {
        FileError::Exists(_) => ": add --force to replace it".into(),
        FileError::Folder { .. } => ", or use --out-dir".into(),
        FileError::Format { .. } => ": use --format s24, or write WAV".into(),
        _ => String::new(),
    }
}
