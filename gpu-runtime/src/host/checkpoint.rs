//! Bounds the log of a GPU's pending work in a program that never waits.

use super::device::{DeviceContext, State};
use super::lock;
use crate::Result;

impl DeviceContext {
    /// Retires the work before each stream's previous checkpoint event if that has completed, and
    /// records new events. It blocks only if too few slots are free.
    #[cold]
    pub(super) fn run_checkpoint(&self, state: &mut State) -> Result<()> {
        let mut awaited_stream = None;
        loop {
            let completed = self.advance_events(awaited_stream)?;
            self.collect_reports(state)?;
            let mut faults = lock(&self.faults);
            completed.into_iter().for_each(|(stream, number)| faults.retire(stream, number));
            awaited_stream = faults.pending.as_mut().and_then(|pending| pending.end_checkpoint());
            if awaited_stream.is_none() {
                return Ok(());
            }
        }
    }

    /// Returns the streams whose event has completed, each with the last work before that event.
    fn advance_events(&self, awaited_stream: Option<usize>) -> Result<Vec<(usize, u64)>> {
        let mut completed = Vec::new();
        for (index, entry) in lock(&self.streams).iter_mut().enumerate() {
            if let Some((event, number)) = &entry.checkpoint {
                event.context().bind_to_thread()?;
                if awaited_stream == Some(index) {
                    event.synchronize()?;
                } else if !event.try_is_complete()? {
                    continue;
                }
                completed.push((index, *number));
            }
            let faults = lock(&self.faults);
            let has_entries = faults.pending.as_ref().is_some_and(|log| log.has_entries(index));
            let number = faults.get_latest_number(index);
            drop(faults);
            let stream = entry.stream.as_ref().filter(|_| has_entries);
            let event = stream.map(|stream| stream.0.record_event(None)).transpose()?;
            entry.checkpoint = event.map(|event| (event, number));
        }
        Ok(completed)
    }
}
