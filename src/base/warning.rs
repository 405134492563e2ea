//! Doubts about the data that do not stop a method.

/// A doubt about the data. The result stands, but may not mean what it seems to.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Warning {
    /// Whole rows repeat, though the columns are otherwise continuous.
    #[error(
        "{count} rows repeat an earlier row in every column (row {copy} repeats row {original}), \
         which looks like dependence; drop the repeated rows unless they are separate observations"
    )]
    RepeatedRows {
        /// How many rows are copies.
        count: usize,
        /// The first row that is a copy.
        copy: usize,
        /// The row that it copies.
        original: usize,
    },
    /// One row carries most of a column's variance.
    #[error(
        "row {row} carries most of the variance of {column}, so the result rests on that row; \
         check it, or transform the column"
    )]
    DominantRow {
        /// The column, as the user knows it.
        column: String,
        /// The position of the row.
        row: usize,
    },
    /// A column is constant but for one row, as is the indicator of a label that occurs once.
    #[error(
        "{column} is constant but for row {row}, so its part in the result rests on that row; \
         merge labels that occur only once, or drop the column"
    )]
    LoneValue {
        /// The column, as the user knows it.
        column: String,
        /// The position of the row.
        row: usize,
    },
    /// Most rows are the only one of their class, so their means cannot be told from noise.
    #[error(
        "{column} has {count} label(s) that occur only once, too many for the others to tell their \
         noise, so what it explains is understated; drop it if it is an id, or merge rare labels"
    )]
    LoneLabels {
        /// The column, as the user knows it.
        column: String,
        /// How many labels occur once.
        count: usize,
    },
    /// More directions were asked for than y can tell apart.
    #[error(
        "y has too few distinct values or rows to determine more than {available} direction(s), \
         so the later ones are arbitrary; lower n_directions"
    )]
    FewDirections {
        /// How many directions y determines.
        available: usize,
    },
    /// Of a column of x and one of y, the conditioning columns leave only the errors of the fits.
    #[error(
        "columns of x and y are both nearly functions of given, so what is left of them cannot be \
         told from the errors of the fits; they are left out, and the p-value is 1 if a side has \
         no others"
    )]
    BothDetermined,
    /// What the fits miss of many conditioning columns could explain the dependence that was found.
    #[error(
        "given acts on both x and y through many columns, and the fits capture only part of that; \
         what they miss could explain this dependence, so add known summaries of those columns to \
         given, or use more rows"
    )]
    MayBeConfounded,
    /// Rows that follow each other are alike in both x and y.
    #[error(
        "rows that follow each other are alike in both x and y, so the p-value cannot be trusted; \
         pass serial=True if they are in time order, or clusters= if they belong to groups"
    )]
    DependentRows,
    /// A column with missing rows has too few others to test.
    #[error(
        "{column} has a value in only {rows} rows, which is too few to test, \
         so only whether it is missing was tested"
    )]
    ValuesUntested {
        /// The column, as the user knows it.
        column: String,
        /// How many rows have a value.
        rows: usize,
    },
    /// A fitted sampler was learnt from few rows beside those that it serves.
    #[error(
        "Fitted has only {reference} reference rows for a test of {rows}, so the p-value tends to \
         be too small; supply about 20 for each tested row, or use ci_test"
    )]
    SmallReference {
        /// The number of reference rows.
        reference: usize,
        /// The number of rows under test.
        rows: usize,
    },
    /// x and y both change with the conditioning columns even between nearest rows.
    #[error(
        "x and y both vary with given even among its nearest rows, so the p-value tends to be too \
         small; use ci_test"
    )]
    Confounded,
    /// Few rows have another that is nearly equal in the conditioning columns.
    #[error(
        "few rows are close enough in given to exchange their y, so the test has little power; \
         condition on fewer columns, or use ci_test"
    )]
    SparseStrata,
    /// Few rows share their bins of x and of the conditioning columns with other rows.
    #[error(
        "few rows share their bins of x and of given with enough others, so the test has little \
         power; use fewer columns or labels, or use ci_test"
    )]
    SparseBins,
    /// A resampling test found nothing to resample.
    #[error("y is a function of given, or so nearly one that no noise can be redrawn; so p = 1")]
    NoNoiseToDraw,
    /// The conditioning columns leave almost nothing of y to explain.
    #[error(
        "y is nearly a function of given (only {unexplained:.2e} of its variation is left), \
         so the coefficient is unstable"
    )]
    NearlyDetermined {
        /// One minus ξ of y on the conditioning columns.
        unexplained: f64,
    },
    /// Without some column or group, the others still leave almost nothing of y to explain.
    #[error(
        "y is nearly a function of the other columns without {column} (only {unexplained:.2e} of \
         its variation is left), so that share is unstable; this holds for {count} column(s) or \
         group(s)"
    )]
    DeterminedWithout {
        /// The first such column, as the user knows it.
        column: String,
        /// The share of y's variation that the others leave.
        unexplained: f64,
        /// How many columns or groups it holds for.
        count: usize,
    },
}
