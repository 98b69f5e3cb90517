//! The results of barriers, votes and shuffles, as PTX defines them.

use super::abi::{Operation, Request};

/// What a shuffle reads from a lane that does not exist, which PTX leaves undefined.
const UNDEFINED_WORD: u64 = 0xdead_beef;

/// Returns the reply to each thread of a group, given the `requests` of all in rank order.
pub fn compute_replies(requests: &[Request]) -> Result<Vec<u64>, String> {
    let operation = requests[0].operation;
    if let Some(other) = requests.iter().find(|request| request.operation != operation) {
        let other = other.operation;
        return Err(format!(
            "barrier divergence: one group is at both {operation:?} and {other:?}"
        ));
    }
    let is_block = matches!(operation, Operation::BlockBarrier | Operation::BlockCount);
    if !is_block && requests.iter().any(|request| request.operands[2] != u64::from(u32::MAX)) {
        return Err(format!("{operation:?} has a partial member mask, which is not emulated"));
    }

    let values: Vec<_> = requests.iter().map(|request| request.operands[0]).collect();
    let sum = values.iter().fold(0, |sum, &value| value.wrapping_add(sum));
    let match_lanes = |key| values.iter().rfold(0, |mask, &x| mask << 1 | u64::from(x == key));
    let compute_reply = |(lane, request): (usize, &Request)| {
        let (value, selector) = (request.operands[0], request.operands[1] as usize % 32);
        let read_lane = |source: usize| match source {
            ..32 => values.get(source).copied().unwrap_or(UNDEFINED_WORD),
            _ => value,
        };
        match operation {
            Operation::BlockBarrier | Operation::WarpBarrier => 0,
            Operation::BlockCount | Operation::WarpSum => sum,
            Operation::Ballot => match_lanes(1),
            Operation::MatchAny => match_lanes(value),
            Operation::MatchAll => values.iter().all(|&other| other == value).into(),
            Operation::Shuffle => read_lane(selector),
            Operation::ShuffleUp => read_lane(lane.wrapping_sub(selector)),
            Operation::ShuffleDown => read_lane(lane + selector),
            Operation::ShuffleXor => read_lane(lane ^ selector),
            _ => unreachable!("{operation:?} is not a collective"),
        }
    };
    Ok(requests.iter().enumerate().map(compute_reply).collect())
}
