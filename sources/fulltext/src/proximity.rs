//! Where a query's words stand together in one body.

/// About two sentences.
const PASSAGE_BYTES: u32 = 250;
/// Room for an ending and a stop word between two words that count as neighbours.
const GAP_BYTES: usize = 10;

/// Each occurrence of a term of the query: its offset, and the term's index.
#[derive(Clone, Default)]
pub struct Occurrences(pub Vec<(u32, usize)>);

pub struct Passage {
    pub offset: usize,
    /// The weights of the terms in it, each counted once.
    pub weight: f32,
}

impl Occurrences {
    /// Each pair of terms of which the second directly follows the first.
    pub fn neighbours(
        &self,
        length_of: impl Fn(usize) -> usize,
    ) -> impl Iterator<Item = (usize, usize)> {
        self.0.array_windows().filter_map(move |&[(start, first), (next, second)]| {
            ((next - start) as usize <= length_of(first) + GAP_BYTES).then_some((first, second))
        })
    }
}

/// The first of the best passages. The occurrences must be in order.
pub fn best_passage(occurrences: &[(u32, usize)], weights: &[f32]) -> Option<Passage> {
    let (mut counts, mut weight, mut ahead) = (vec![0; weights.len()], 0.0, 0);
    let mut best: Option<Passage> = None;
    for &(start, first) in occurrences {
        while let Some(&(offset, term)) = occurrences.get(ahead)
            && offset - start <= PASSAGE_BYTES
        {
            counts[term] += 1;
            weight += if counts[term] == 1 { weights[term] } else { 0.0 };
            ahead += 1;
        }
        // The margin is for the rounding of the running sum.
        if best.as_ref().is_none_or(|best| weight > best.weight * 1.001) {
            best = Some(Passage { offset: start as usize, weight });
        }
        counts[first] -= 1;
        weight -= if counts[first] == 0 { weights[first] } else { 0.0 };
    }
    best
}
